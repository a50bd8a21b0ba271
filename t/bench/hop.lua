-- wrk's side of the benchmark: sends one body with each context in turn, and
-- ends by printing its counts as a line of JSON.
--
--     wrk -s hop.lua URL -- BODY_FILE CONTEXTS_FILE

local threads, requests, turn = {}, {}, 0

not_200 = 0 -- global, so that done() can read it from each thread

function setup(thread)
  table.insert(threads, thread)
end

function init(args)
  local body = assert(io.open(args[1])):read("*a")

  for context in io.lines(args[2]) do
    table.insert(requests, wrk.format("POST", nil, {
      ["Content-Type"] = "application/json",
      ["Mesh-Context"] = context,
    }, body))
  end
end

function request()
  turn = turn % #requests + 1
  return requests[turn]
end

function response(status)
  if status ~= 200 then
    not_200 = not_200 + 1
  end
end

function done(summary)
  local e = summary.errors
  local bad = e.connect + e.read + e.write + e.timeout

  for _, thread in ipairs(threads) do
    bad = bad + thread:get("not_200")
  end

  print(string.format('{"replies": %d, "bad": %d, "microseconds": %d}',
    summary.requests, bad, summary.duration))
end
