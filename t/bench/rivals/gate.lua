-- The benchmark's rival in nginx Lua: the module's checks, for the mesh of
-- gateways.py.  What nginx can do itself, the headers and the audit log, is
-- left to http.conf.

local base64 = require("ngx.base64")
local cjson = require("cjson.safe")
local ffi = require("ffi")

ffi.cdef([[
  void *HMAC_CTX_new(void);
  const void *EVP_sha256(void);
  int HMAC_Init_ex(void *, const char *, int, const void *, void *);
  int HMAC_Update(void *, const char *, size_t);
  int HMAC_Final(void *, char *, unsigned int *);
  int CRYPTO_memcmp(const char *, const char *, size_t);
]])

local ngx, C = ngx, ffi.C
local var, state = ngx.var, ngx.shared.state

local TTL = 7200 -- seconds, of a context and of a session
local FAILURES, COOLDOWN = 5, 30
local MAC_LENGTH = 43

-- agent, session, depth, time of issue, call, correlation id
local CLAIMS = "^(%l+):(%x+):(%d+):(%d+):(%x+):(.+)$"

local ENTRY_POINTS = { planner = true }

local EDGES = {
  planner = {
    writer = function(body)
      return body.approved == false and type(body.score) == "number"
        and body.score >= 0.5
    end,
    payments = true,
  },
  writer = { payments = true },
  payments = {},
}

local gate, calls = {}, 0
local hmac, digest = C.HMAC_CTX_new(), ffi.new("char[32]")
local max_hops, max_depth

function gate.configure(key, hops, depth)
  assert(C.HMAC_Init_ex(hmac, key, #key, C.EVP_sha256(), nil) == 1)
  max_hops, max_depth = hops, depth
end

-- The key's schedule is kept from one call to the next.
local function sign(text)
  assert(C.HMAC_Init_ex(hmac, nil, 0, nil, nil) == 1
    and C.HMAC_Update(hmac, text, #text) == 1
    and C.HMAC_Final(hmac, digest, nil) == 1)

  return base64.encode_base64url(ffi.string(digest, 32))
end

local function refuse(status, code)
  var.gate_error = code

  return ngx.exit(status)
end

local function holds(condition)
  ngx.req.read_body()

  local body = cjson.decode(ngx.req.get_body_data() or "")

  return type(body) == "table" and condition(body)
end

-- Once the cooldown is over, the one call that starts another is the probe.
local function is_open(agent)
  return (state:get(agent) or 0) >= FAILURES
    and not state:add("cooling:" .. agent, true, COOLDOWN)
end

local function admit(agent, session, depth, hops, correlation)
  calls = calls + 1

  local call = bit.tohex(ngx.worker.pid()) .. bit.tohex(calls)
  local claims = agent .. ":" .. session .. ":" .. depth .. ":" .. ngx.time()
    .. ":" .. call .. ":" .. correlation

  var.gate_context = sign(claims) .. "." .. claims
  var.gate_session = session
  var.gate_call = call
  var.gate_depth = depth
  var.gate_budget = "hops=" .. max_hops - hops .. ", depth="
    .. max_depth - depth
  var.gate_correlation = correlation
  var.gate_trace = var.http_traceparent
    or "00-" .. session .. "-" .. call .. "-01"
end

local function enter(agent)
  if not ENTRY_POINTS[agent] then
    return refuse(403, "NotAnEntryPoint")
  end

  if is_open(agent) then
    return refuse(503, "CircuitOpen")
  end

  local session = var.request_id

  return admit(agent, session, 1, 0, var.http_x_correlation_id or session)
end

local function hop(agent, context)
  local claims = context:sub(MAC_LENGTH + 2)

  if claims == "" or C.CRYPTO_memcmp(sign(claims), context, MAC_LENGTH) ~= 0
  then
    return refuse(403, "ContextInvalid")
  end

  local caller, session, depth, issued, parent, correlation =
    claims:match(CLAIMS)
  local edge = EDGES[caller][agent]

  var.gate_caller = caller
  var.gate_parent = parent
  depth = depth + 1

  if issued + TTL < ngx.time() then
    return refuse(403, "ContextExpired")
  elseif not edge then
    return refuse(403, "RouteNotAllowed")
  elseif edge ~= true and not holds(edge) then
    return refuse(403, "ConditionNotMet")
  elseif depth > max_depth then
    return refuse(508, "CallDepthExceeded")
  elseif is_open(agent) then
    return refuse(503, "CircuitOpen")
  end

  local hops = assert(state:incr(session, 1, 0, TTL))

  if hops > max_hops then
    return refuse(508, "ChainCapExceeded")
  end

  return admit(agent, session, depth, hops, correlation)
end

function gate.access(agent)
  local context = var.http_mesh_context

  if context then
    return hop(agent, context)
  end

  return enter(agent)
end

function gate.log(agent)
  if not var.upstream_status then
    return
  end

  if ngx.status < 500 then
    state:delete(agent)
  elseif state:incr(agent, 1, 0) >= FAILURES then
    state:set("cooling:" .. agent, true, COOLDOWN)
  end
end

return gate
