import { PATIENCE, TURN } from './exchange.js';
import { VERSION } from './format.js';

/** Time for a replica to tell Redis that its trial has started. */
const TURN_MARGIN = 1000;

const PRELUDE = `
local OVERRIDES, CIRCUITS, COUNTS, TRIALS, SNAPSHOTS, WATCHED = unpack(KEYS)
local request = cjson.decode(ARGV[1])

-- Redis does not always say which command it refused, as when the user's ACL lacks it.
local function call(command, ...)
  local reply = redis.pcall(command, ...)
  if type(reply) == 'table' and reply.err then
    error({ err = reply.err .. ' (the command was ' .. command .. ')' })
  end
  return reply
end

local time = call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
local REVISION, JUDGED, KEEP = '#revision', '#judged', 60000

-- Gives the decoded entry if the named fields are whole numbers.
local function decode(text, ...)
  local ok, entry = pcall(cjson.decode, text or '')
  if not ok or type(entry) ~= 'table' then return nil end
  for _, field in ipairs({...}) do
    local n = entry[field]
    if type(n) ~= 'number' or n < 0 or n % 1 ~= 0 or n >= 1e14 then return nil end
  end
  return entry
end

local function fields(key)
  local flat, entries = call('HGETALL', key), {}
  for i = 1, #flat, 2 do
    if string.sub(flat[i], 1, 1) ~= '#' then entries[flat[i]] = flat[i + 1] end
  end
  return entries
end

-- One key of the wrong type would fail every exchange, for ever.
local function deleteWrongTypes()
  local deleted = {}
  for _, key in ipairs({ OVERRIDES, CIRCUITS, COUNTS, TRIALS, SNAPSHOTS }) do
    local kind = call('TYPE', key).ok
    if kind ~= 'hash' and kind ~= 'none' then
      call('DEL', key)
      table.insert(deleted, key)
    end
  end
  return deleted[1] and deleted
end

local function revise(key)
  call('HSET', key, REVISION, time[1] .. '.' .. time[2])
end

local function revised(key, known)
  local revision = (call('HGET', key, REVISION) or '') .. '/' .. call('HLEN', key)
  return { revision = revision, entries = revision ~= known and fields(key) or nil }
end

local function publish(key, field, entry)
  entry.v, entry.at = ${VERSION}, now
  call('HSET', key, field, cjson.encode(entry))
  call('PEXPIRE', key, KEEP)
end

-- Deletes what silent replicas left. An entry with no time is passed on once, to be reported.
local function eachLive(key, maxAge, visit)
  for replica, text in pairs(fields(key)) do
    local entry = decode(text, 'at')
    local isLive = entry and math.abs(now - entry.at) <= maxAge
    if not isLive then call('HDEL', key, replica) end
    if isLive or not entry then visit(replica, text, entry) end
  end
end
`;

const OVERRIDES = `
local function overrides(asked)
  local changed = 0
  for id, text in pairs(asked.put) do changed = changed + call('HSETNX', OVERRIDES, id, text) end
  for _, id in ipairs(asked.drop) do changed = changed + call('HDEL', OVERRIDES, id) end
  if changed > 0 then revise(OVERRIDES) end
  return revised(OVERRIDES, asked.revision)
end
`;

const CIRCUITS = `
-- Gives nothing for a newer release's circuit, which must be left alone.
local function circuitOf(key)
  local text = call('HGET', CIRCUITS, key)
  local entry = decode(text, 'v')
  if entry and entry.v > ${VERSION} then return nil end
  entry = decode(text, 'v', 'at', 'outage', 'failedTrials')
  local isReadable = entry and entry.v == ${VERSION} and (entry.state == 'open' or entry.state == 'closed')
  return isReadable and entry or { at = 0 }
end

local function change(key, old, state, outage, failedTrials)
  local at = math.max(now, old.at + 1)
  call('HSET', CIRCUITS, key, cjson.encode({
    v = ${VERSION}, at = at, state = state, outage = outage or at, failedTrials = failedTrials }))
  revise(CIRCUITS)
end

local function applyVerdict(key, verdict)
  local circuit = circuitOf(key)
  if not circuit or circuit.state ~= 'open' or circuit.outage ~= verdict.outage then return end
  if verdict.recovered then
    change(key, circuit, 'closed', circuit.outage, 0)
  elseif verdict.failedTrials > circuit.failedTrials then
    change(key, circuit, 'open', circuit.outage, verdict.failedTrials)
  end
end

local function giveTurn(key, by, seen, running)
  publish(TRIALS, key, { by = by, seen = seen, running = running, ends = now + ${TURN + TURN_MARGIN} })
end

-- Only its holder can hand a turn over, since only it knows that it has not started a trial.
local function answerClaim(key, claim)
  local circuit = circuitOf(key)
  if not circuit or circuit.at ~= claim.seen then return nil end
  local turn = decode(call('HGET', TRIALS, key), 'seen', 'ends')
  if turn and turn.seen == claim.seen and turn.ends > now then
    if turn.by == request.replica then
      if turn.next and not claim.running and not claim.waiting then
        giveTurn(key, turn.next, claim.seen, false)
        return 'taken'
      end
    elseif turn.running then
      return 'busy'
    elseif not claim.running then
      if claim.waiting and not turn.next then
        turn.next = request.replica
        publish(TRIALS, key, turn)
      end
      return 'taken'
    end
  end
  giveTurn(key, request.replica, claim.seen, claim.running)
  return 'granted'
end

local function isFailing(counts)
  return counts.failures >= 3 and counts.failures * 100 >= counts.failureRate * counts.calls
end

local function addCounts(sums, entry)
  assert(entry.v == ${VERSION})
  for key, counts in pairs(entry.circuits) do
    local sum = sums[key] or { circuit = circuitOf(key), calls = 0, failures = 0, failing = 0 }
    sums[key] = sum
    if sum.circuit and counts.seen == sum.circuit.at then
      local failing, minimumCalls = isFailing(counts), counts.minimumCalls + 0
      sum.calls, sum.failures = sum.calls + counts.calls, sum.failures + counts.failures
      if failing then
        sum.failing = sum.failing + 1
        sum.minimumCalls = math.max(minimumCalls, sum.minimumCalls or 0)
        sum.failureRate = math.max(counts.failureRate, sum.failureRate or 0)
      end
    end
  end
end

local function judge()
  local sums, unreadable = {}, 0
  call('HSET', COUNTS, JUDGED, now)
  eachLive(COUNTS, ${PATIENCE}, function(_, _, entry)
    if not pcall(addCounts, sums, entry) then unreadable = unreadable + 1 end
  end)
  for key, sum in pairs(sums) do
    if sum.failing >= 2 and sum.calls >= sum.minimumCalls and isFailing(sum) then
      change(key, sum.circuit, 'open', nil, 0)
    end
  end
  return unreadable
end

local function circuits(asked)
  local answers, pause = {}, KEEP
  for key, verdict in pairs(asked.verdicts) do applyVerdict(key, verdict) end
  for key, claim in pairs(asked.claims) do answers[key] = answerClaim(key, claim) end
  publish(COUNTS, request.replica, { circuits = asked.counts })
  -- Judging reads every replica's counts, so the whole fleet does it at most five times a second.
  for _, counts in pairs(asked.counts) do
    if isFailing(counts) then pause = 200 end
  end
  local judged = tonumber(call('HGET', COUNTS, JUDGED)) or 0
  local unreadable = math.abs(now - judged) >= pause and judge() or 0
  local reply = revised(CIRCUITS, asked.revision)
  reply.answers, reply.unreadable = answers, unreadable
  return reply
end
`;

const VIEW = `
local function view(asked)
  if asked.watching then call('SET', WATCHED, 1, 'PX', 5000) end
  if asked.snapshot then publish(SNAPSHOTS, request.replica, asked.snapshot) end
  local reply = { watched = call('EXISTS', WATCHED) == 1 }
  if asked.fetch then
    reply.entries = {}
    eachLive(SNAPSHOTS, 5000, function(replica, text)
      if replica ~= request.replica then reply.entries[replica] = text end
    end)
  end
  return reply
end
`;

/**
 * All that a replica says to Redis and hears from it, as one atomic command. ioredis may replay it
 * long after it was made: overrides carry their own time, and the rest is then ignored.
 */
export const SCRIPT = `${PRELUDE}${OVERRIDES}${CIRCUITS}${VIEW}
local reply = { now = now, deleted = request.checkTypes and deleteWrongTypes() or nil }
reply.overrides = overrides(request.overrides)
if request.sentAt and now - request.sentAt < ${PATIENCE} then
  reply.circuits = request.circuits and circuits(request.circuits)
  reply.view = view(request.view)
end
return cjson.encode(reply)
`;
