-- The sliding-window limiter that nginx users run on Redis, and the one command
-- that replaces it. Both count every request, and allow all if Seep gives no answer.

local seep = require "seep"

local classic = {}

---@param rate number requests a minute, before this one
---@param limit number
local function enforce(rate, limit)
    ngx.header["X-Rate"] = rate
    if rate > limit then
        return ngx.exit(ngx.HTTP_FORBIDDEN)
    end
end

--- Keeps a counter for each minute, by the clock of nginx.
---@param token string
---@param limit number
function classic.pipeline(token, limit)
    local now = ngx.now()
    local minute, second = math.floor(now / 60), math.floor(now % 60)
    local prefix = "prefix_{" .. token .. "}_"
    local replies = seep.send({
        { "get", prefix .. (minute - 1) },
        { "incr", prefix .. minute },
        { "expire", prefix .. minute, 120 - second },
    })
    if replies then
        local previous, current = tonumber(replies[1]) or 0, replies[2]
        ngx.header["X-Rate-Time"] = string.format("%.3f", now)
        return enforce(previous * (60 - second) / 60 + current - 1, limit)
    end
end

--- Leaves the counters and the clock to Seep.
---@param token string
---@param limit number
function classic.measure(token, limit)
    local replies = seep.send({ { "RATE.MEASURE", "measure:" .. token, 60 } })
    if replies then
        return enforce(tonumber(replies[1]), limit)
    end
end

return classic
