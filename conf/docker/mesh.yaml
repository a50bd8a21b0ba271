# The image's mesh. conf/mesh.yaml shows edges, limits and escalations.

name: hello

entry_points:
  - {name: hello, target: hello}

agents:
  hello: {}
