-- Carries out one batch of calls, and returns the time and then an answer for each. encoder.cpp writes the
-- arguments and decoder.cpp reads the answers. Redis undoes nothing, so each call checks first and writes
-- last. Numbers are never joined to strings, which would keep only 14 digits.

local KEYS, ARGV, call, tonumber, unpack = KEYS, ARGV, redis.call, tonumber, unpack

-- The first four are CommitStatus.
local APPLIED, GUARD_FAILED, FENCED, GAP, FULL, FORGOTTEN = 0, 1, 2, 3, 4, 5
local MAX_SCORE = 2 ^ 53
-- unpack fails at 8,000 values. This is even, so that pairs stay together.
local CHUNK = 4000

-- The arguments are read in turn. One that stands for a key is its place in KEYS.
local at = 0
local function text() at = at + 1; return ARGV[at] end
local function number() at = at + 1; return tonumber(ARGV[at]) end
local function key() at = at + 1; return KEYS[tonumber(ARGV[at])] end
-- Passes a count and that many arguments, and gives the places of the first and last.
local function span()
  local first = at + 2
  at = at + 1 + tonumber(ARGV[at + 1])
  return first, at
end

local batch, lifetime, remembered_until, probe = number(), number(), number(), key()
local clock = call('TIME')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)

-- A full server refuses a script's first write if that could take memory, and nothing after a first write.
-- These two change nothing: they learn whether it is full, or cannot write at all, and then lift the ban.
-- A Cluster runs no script that names both a missing key and another while their slot moves, so the probe
-- also ensures that no key leaves in the middle of a write.
local full = false
if probe then
  local reply = redis.pcall('SET', probe, '', 'XX')
  if reply then
    if reply.err:sub(1, 4) ~= 'OOM ' then return reply end
    full = true
    call('UNLINK', probe)
  end
end

local function in_chunks(command, target, words, first, last)
  local replies = {}
  for from = first, last, CHUNK do
    replies[#replies + 1] = call(command, target, unpack(words, from, math.min(from + CHUNK - 1, last)))
  end
  return replies
end

-- An error, such as a key of another type, fails one call and not the batch.
local function contained(operation)
  local succeeded, answer = pcall(operation)
  if succeeded then return answer end
  return {err = tostring(answer)}
end

local function fetch(command, ...)
  local packed = call(command, ...)
  if packed then return cmsgpack.unpack(packed) end
end

-- Marks

-- A sender's mark in a scope holds the number of its latest batch there, that batch's time, and those of its
-- answers that were not plain success. It is written with the effects.
local marks = {}
local applied = {APPLIED, now}

local function read_mark(name)
  local latest, time, answers = fetch('GET', name)
  if latest and latest >= batch then return {repeated = true, batch = latest, time = time, answers = answers} end
  return {batch = batch, time = now, answers = {}}
end

-- Makes an operation run once, and give its first answer to a repeat. A batch that a later one overtook, on
-- a connection that was given up, also counts as a repeat.
local function once(operation)
  return function()
    local name, id = key(), number()
    local mark = marks[name] or read_mark(name)
    marks[name] = mark
    if mark.repeated then return mark.answers[id] or {APPLIED, mark.time} end
    local answer = contained(operation)
    if answer ~= applied then mark.answers[id] = answer end
    return answer
  end
end

-- Commits

local guards, writes, grown_logs = {}, {}, {}

function guards.value(records) return call('HGET', records, text()) == text() end
function guards.exists(records) return call('HEXISTS', records, text()) == 1 end
function guards.absent(records) return call('HEXISTS', records, text()) == 0 end
function guards.score(index) return tonumber(call('ZSCORE', index, text()) or '') == number() end
function guards.entry(log)
  local id = text()
  return call('XRANGE', log, id, id)[1] ~= nil
end
function guards.size()
  local room = number()
  for _ = 1, number() do room = room - call('ZCARD', key()) end
  return room >= 0
end

local function failed_guard()
  for i = 0, number() - 1 do
    if not guards[text()](key()) then return i end
  end
end

-- As text, since Redis is slow to print a number for each member that gets it.
local function score_in(delay) return string.format('%.0f', math.min(now + delay, MAX_SCORE)) end

-- Each of these applies a run of like writes to one key. Any other name is that of a variadic command.
function writes.append(log, first, last)
  for i = first, last do call('XADD', log, '*', '', ARGV[i]) end
  grown_logs[log] = true
end

-- The tally that the current commit has left, if any.
local tally

function writes.counted(log, first, last)
  for i = first, last, 4 do
    tally = call('HINCRBY', KEYS[tonumber(ARGV[i])], ARGV[i + 1], ARGV[i + 2])
    call('XADD', log, string.format('%.0f-%.0f', tally, now), '', ARGV[i + 3])
  end
  grown_logs[log] = true
end

function writes.trim(log, first, last)
  for i = first, last, 2 do call('XTRIM', log, ARGV[i], ARGV[i + 1]) end
end

function writes.erase(log) call('UNLINK', log) end

function writes.increment(records, first, last)
  for i = first, last, 2 do call('HINCRBY', records, ARGV[i], ARGV[i + 1]) end
end

function writes.from_now(index, first, last)
  local delay, score
  for i = first, last, 2 do
    if ARGV[i] ~= delay then delay, score = ARGV[i], score_in(ARGV[i]) end
    ARGV[i] = score
  end
  in_chunks('ZADD', index, ARGV, first, last)
end

local function load_lease(leases, name)
  local fence, holder, expires, sequence = fetch('HGET', leases, name)
  return {fence = fence, holder = holder or '', expires = expires or 0, sequence = sequence}
end

local function save_lease(leases, name, lease)
  call('HSET', leases, name, cmsgpack.pack(lease.fence, lease.holder, lease.expires, lease.sequence))
end

local function read_owner()
  local leases = key()
  if not leases then return nil end
  local owner = {leases = leases, name = text(), fence = text(), sequence = number(), follows = number(),
                 renew_for = number(), release = text() == '1', release_key = key()}
  owner.lease = load_lease(leases, owner.name)
  return owner
end

local function repeats_released(owner)
  local name, sequence = fetch('GET', owner.release_key)
  if name ~= owner.name then return false end
  if owner.sequence == 0 then return owner.release end
  return owner.sequence <= sequence
end

-- The answer to a commit that must not be applied, because of its fence or its number.
local function reason_to_skip(owner)
  if owner.lease.fence ~= owner.fence then return repeats_released(owner) and applied or {FENCED, now} end
  if owner.follows > owner.lease.sequence then return {GAP, now} end
  if owner.sequence == 0 or owner.sequence == owner.lease.sequence + 1 then return nil end
  return owner.sequence <= owner.lease.sequence and applied or {GAP, now}
end

local function advance(owner)
  local lease = owner.lease
  if owner.sequence ~= 0 then lease.sequence = owner.sequence end
  if owner.renew_for then lease.expires = now + owner.renew_for end
  if owner.release then
    call('SET', owner.release_key, cmsgpack.pack(owner.name, lease.sequence), 'PX', lifetime)
    call('HDEL', owner.leases, owner.name)
  else
    save_lease(owner.leases, owner.name, lease)
  end
end

local function commit()
  local owner = read_owner()
  if owner then
    local answer = reason_to_skip(owner)
    if answer then return answer end
  elseif remembered_until and now > remembered_until then
    return {FORGOTTEN, now}
  end
  local failed = failed_guard()
  if failed then return {GUARD_FAILED, now, failed} end
  if text() == '1' and full then return {FULL, now} end
  tally = nil
  for _ = 1, number() do
    local name, target, first, last = text(), key(), span()
    if writes[name] then writes[name](target, first, last) else in_chunks(name, target, ARGV, first, last) end
  end
  if owner then advance(owner) end
  return tally and {APPLIED, now, tally} or applied
end

-- Indexes

-- Lua's own comparison follows the server's locale, and a sorted set's does not.
local function bytes_precede(a, b)
  for i = 1, math.min(#a, #b) do
    local x, y = a:byte(i), b:byte(i)
    if x ~= y then return x < y end
  end
  return #a < #b
end

-- How many members precede this score and name, which need not be a member's.
local function rank(index, score, name)
  local low = call('ZCOUNT', index, '-inf', '(' .. score)
  if name == '' then return low end
  local high = call('ZCOUNT', index, '-inf', score)
  while low < high do
    local middle = math.floor((low + high) / 2)
    if bytes_precede(call('ZRANGE', index, middle, middle)[1], name) then low = middle + 1 else high = middle end
  end
  return low
end

local function add_members(index, score, names, prefix)
  local words = {}
  for i = 1, #names do words[2 * i - 1], words[2 * i] = score, prefix and prefix .. names[i] or names[i] end
  in_chunks('ZADD', index, words, 1, #words)
end

-- Gives the members' new score and their names, or nothing if none moves.
local function move_due(to)
  if failed_guard() then return nil end
  local limit, score = number(), score_in(number())
  limit = math.min(limit, number() - call('ZCARD', to))
  local quota, tag, quota_score = key()
  if quota then
    call('ZREMRANGEBYSCORE', quota, '-inf', now)
    tag, limit, quota_score = text(), math.min(limit, number() - call('ZCARD', quota)), score_in(number())
  end
  local names = {}
  for _ = 1, number() do
    if #names >= limit then break end
    local index, before = key(), #names
    local due = call('ZRANGE', index, '-inf', now, 'BYSCORE', 'LIMIT', 0, limit - before)
    if #due > 0 then call('ZREMRANGEBYRANK', index, 0, #due - 1) end
    if before == 0 then names = due else for i = 1, #due do names[before + i] = due[i] end end
  end
  if #names == 0 then return nil end
  add_members(to, score, names)
  if quota then add_members(quota, quota_score, names, tag) end
  return score, names
end

-- Pages

-- Redis cannot tell the size of an entry without fetching it, so a page is filled a few at a time. This many
-- are fetched in vain at most, where large values follow small ones.
local STEP = 8

-- Gives up to `limit` items, by the rule of page_room.hpp. `more(count, page)` gives those that follow.
local function fill_page(room, limit, more, size_of)
  local page, length, largest, step = {}, 0, 1, 2
  while length < limit do
    step = math.min(step, limit - length)
    local items = more(step, page)
    for i = 1, #items do
      local size = size_of(items[i])
      if length > 0 then room = room - size end
      if size > largest then largest = size end
      length = length + 1
      page[length] = items[i]
      if room <= 0 then return page end
    end
    if #items < step then break end
    step = math.min(STEP, math.ceil(room / largest))
  end
  return page
end

local function value_size(value) return value and #value or 0 end
local function entry_size(entry) return #entry[2][2] end

-- Operations

local operations = {commit = once(commit)}

function operations.get() return in_chunks('HMGET', key(), ARGV, span()) end

function operations.get_page()
  local records, first, last = key(), span()
  return fill_page(number(), last - first + 1, function(count, page)
    return call('HMGET', records, unpack(ARGV, first + #page, first + #page + count - 1))
  end, value_size)
end

function operations.read()
  local log, from = key(), text()
  return fill_page(number(), number(), function(count, page)
    return call('XRANGE', log, page[1] and '(' .. page[#page][1] or from, '+', 'COUNT', count)
  end, entry_size)
end

-- Answers in ascending order, whichever end the page is cut from.
function operations.range()
  local index, descending, limit, after_score, after_name = key(), text() == '1', number(), text(), text()
  local from, to = rank(index, text(), ''), call('ZCOUNT', index, '-inf', text())
  if descending then
    if after_score ~= '' then to = math.min(to, rank(index, after_score, after_name)) end
    from = math.max(from, to - limit)
  else
    if after_score ~= '' then from = math.max(from, rank(index, after_score, after_name .. '\0')) end
    to = math.min(to, from + limit)
  end
  return from < to and call('ZRANGE', index, from, to - 1, 'WITHSCORES') or {}
end

function operations.take()
  local index = key()
  local names = call('ZRANGE', index, '-inf', now, 'BYSCORE', 'LIMIT', 0, text())
  local score = score_in(number())
  add_members(index, score, names)
  return {score, names}
end

function operations.look()
  local records, scores, firsts, counts = in_chunks('HMGET', key(), ARGV, span()), {}, {}, {}
  for i = 1, number() do scores[i] = call('ZSCORE', key(), text()) end
  for i = 1, number() do firsts[i] = call('ZRANGE', key(), 0, 0, 'WITHSCORES')[2] or false end
  for i = 1, number() do
    local index = key()
    counts[i] = {call('ZCARD', index), call('ZCOUNT', index, '-inf', now)}
  end
  return {now, records, scores, firsts, counts}
end

-- The mark keeps just the names, and a transfer that moves nothing writes none, so it waits for no sync.
function operations.transfer()
  local mark_name, id, records, to = key(), number(), key(), key()
  local mark, names = marks[mark_name] or read_mark(mark_name), {}
  if mark.repeated then
    local score, moved = unpack(mark.answers[id] or {0, {}})
    for _, name in ipairs(moved) do
      if tonumber(call('ZSCORE', to, name) or '') == tonumber(score) then names[#names + 1] = name end
    end
  else
    local score, moved = move_due(to)
    if moved then names, mark.answers[id] = moved, {score, moved} end
  end
  if #names > 0 then marks[mark_name] = mark end
  return {names, in_chunks('HMGET', records, names, 1, #names)}
end

operations.acquire = once(function()
  local leases, name, holder, period, replaces, fence = key(), text(), text(), number(), text(), text()
  local held, spares_expired = load_lease(leases, name), text() == '1'
  local by_another = held.fence and held.fence ~= replaces and held.fence ~= fence
  if by_another and (now < held.expires or spares_expired) then return {held.holder, held.expires, now, 0, 0} end
  save_lease(leases, name, {fence = fence, holder = holder, expires = now + period, sequence = 0})
  return {holder, now + period, now, 1, by_another and 1 or 0}
end)

function operations.inspect()
  local lease = load_lease(key(), text())
  return {lease.holder, lease.expires, now}
end

function operations.now() return now end

local answers = {now}
while at < #ARGV do
  local operation, first, last = operations[text()], span()
  at = first - 1
  answers[#answers + 1] = contained(operation)
  at = last
end

-- A repeat writes its mark again, so that its answer also waits for a sync.
for name, mark in pairs(marks) do
  call('SET', name, cmsgpack.pack(mark.batch, mark.time, mark.answers), 'PX', lifetime)
end
for log in pairs(grown_logs) do call('SPUBLISH', log, '') end
return answers
