-- Throttles a request with one RATE.TAKE.

local seep = require "seep"

local throttle = {}

---@param ms integer
---@return integer
local function seconds(ms)
    return math.ceil(ms / 1000)
end

--- Ends the request with 429 unless it fits its limits.
---@param without_seep "allow"|"deny" what to do if Seep gives no answer; "deny" sends 503
---@param ... string|number the arguments of RATE.TAKE
function throttle.take(without_seep, ...)
    local replies = seep.send({ { "RATE.TAKE", ... } })
    if not replies then
        if without_seep == "allow" then
            return
        end
        ngx.header["Retry-After"] = 1
        return ngx.exit(ngx.HTTP_SERVICE_UNAVAILABLE)
    end

    local allowed, limit, remaining, retry_ms, reset_ms = unpack(replies[1])
    ngx.header["RateLimit-Limit"] = limit
    ngx.header["RateLimit-Remaining"] = remaining
    ngx.header["RateLimit-Reset"] = seconds(reset_ms)
    if allowed == 0 then
        if retry_ms > 0 then -- at -1, waiting would not help
            ngx.header["Retry-After"] = seconds(retry_ms)
        end
        return ngx.exit(ngx.HTTP_TOO_MANY_REQUESTS)
    end
end

return throttle
