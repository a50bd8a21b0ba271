-- 1 if a worker is gone: its key is absent, from a server that has been hearing
-- heartbeats for as long as such a key lasts.

local worker_key, term_key = KEYS[1], KEYS[2]
local server, life, grace = ARGV[1], tonumber(ARGV[2]), tonumber(ARGV[3])

if redis.call('EXISTS', worker_key) == 1 then
    return 0
end

local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
local term = redis.call('HMGET', term_key, 'server', 'steady', 'beaten')

return term[1] == server and now - term[2] >= life and now - term[3] < grace
    and 1 or 0
