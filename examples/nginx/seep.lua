-- Talks to Seep over pooled connections.

local redis = require "nginx.redis" -- OpenResty calls it resty.redis

---@param name string
---@return string? value nil if the variable is unset or empty
local function variable(name)
    local value = os.getenv(name)
    return value ~= "" and value or nil
end

local host = variable("SEEP_HOST") or "127.0.0.1"
local port = assert(tonumber(variable("SEEP_PORT") or 6379), "SEEP_PORT must be a number")
local password = variable("SEEP_REQUIREPASS")

local timeout_ms = 500 -- for each of connecting, sending and reading
local idle_ms, pool_size = 60000, 64

local seep = {}

---@param client table
---@param commands (string|number)[][]
---@return any[]? replies
---@return string? err
local function exchange(client, commands)
    local ok, err = client:connect(host, port)
    if ok and password and client:get_reused_times() == 0 then
        ok, err = client:auth(password)
    end
    if not ok then
        return nil, err
    end
    client:init_pipeline(#commands)
    for _, command in ipairs(commands) do
        client[command[1]](client, unpack(command, 2))
    end
    local replies
    replies, err = client:commit_pipeline()
    for _, reply in ipairs(replies or {}) do
        if type(reply) == "table" and reply[1] == false then
            return nil, reply[2]
        end
    end
    return replies, err
end

--- Sends commands in one pipeline. If any fails, it logs why and returns nil.
---@param commands (string|number)[][]
---@return any[]? replies
function seep.send(commands)
    local client = assert(redis:new())
    client:set_timeout(timeout_ms)
    local replies, err = exchange(client, commands)
    if replies then
        client:set_keepalive(idle_ms, pool_size)
    else
        ngx.log(ngx.ERR, "no answer from Seep at ", host, ":", port, ": ", err)
        client:close()
    end
    return replies
end

return seep
