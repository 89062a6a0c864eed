//go:build compat

package differential

// form is one way to call a command. In its pattern an upper-case word stands for itself and a
// lower-case one for a value from the vocabulary; "a,b+" is one or more of a and b, and "?" is up to
// three of the options, in any order, so that they also repeat and conflict.
type form struct {
	weight  int
	pattern string
	options string
}

const (
	deadlines  = "EX seconds|PX millis|EXAT unix|PXAT unixmillis"
	conditions = "NX|XX|GT|LT"
	paging     = "WITHSCORES|LIMIT index index"
)

var grammar = []form{
	{8, "SET string value ?", "NX|XX|GET|KEEPTTL|" + deadlines},
	// Apart from NX and XX: Redis refuses those before IFEQ but not after it, and Seep always does.
	{3, "SET string value ?", "IFEQ value|IFNE value|GET|KEEPTTL|" + deadlines},
	{4, "GET string", ""},
	{2, "SETEX string seconds value", ""},
	{2, "PSETEX string millis value", ""},
	{2, "SETNX string value", ""},
	{3, "GETEX string ?", "PERSIST|" + deadlines},
	{2, "GETDEL string", ""},
	{2, "GETSET string value", ""},
	{2, "MGET key+", ""},
	{2, "MSET string,value+", ""},
	{2, "MSETNX string,value+", ""},
	{3, "INCR string", ""},
	{2, "DECR string", ""},
	{3, "INCRBY string integer", ""},
	{2, "DECRBY string integer", ""},
	{4, "INCRBYFLOAT string float", ""},
	{4, "INCREX string ? ?", "BYINT integer|SATURATE|LBOUND integer|UBOUND integer|PERSIST|ENX|EX seconds|PXAT unixmillis"},
	{3, "INCREX string BYFLOAT float ?", "SATURATE|LBOUND float|UBOUND float|BYINT integer|PX millis|EXAT unix"},
	{2, "APPEND string value", ""},
	{2, "STRLEN string", ""},
	{3, "GETRANGE string index index", ""},
	{2, "SETRANGE string index value", ""},

	{3, "DEL key", ""},
	{1, "UNLINK key key", ""},
	{2, "EXISTS key+", ""},
	{2, "TYPE key", ""},
	{1, "RENAME key key", ""},
	{1, "RENAMENX key key", ""},
	{2, "KEYS glob", ""},
	{2, "SCAN 0 COUNT " + everything + " ?", "MATCH glob|TYPE type"},
	{2, "DBSIZE", ""},
	{1, "SELECT database", ""},
	{3, "EXPIRE key seconds ?", conditions},
	{2, "PEXPIRE key millis ?", conditions},
	{2, "EXPIREAT key unix ?", conditions},
	{2, "PEXPIREAT key unixmillis ?", conditions},
	{3, "TTL key", ""},
	{2, "PTTL key", ""},
	{2, "EXPIRETIME key", ""},
	{2, "PEXPIRETIME key", ""},
	{2, "PERSIST key", ""},
	{1, "PING ?", "value"},
	{1, "ECHO value", ""},

	{8, "MULTI", ""},
	{1, "EXEC", ""},
	{1, "DISCARD", ""},
	{3, "WATCH key key", ""},
	{1, "UNWATCH", ""},

	{6, "HSET hash member,value+", ""},
	{2, "HMSET hash member,value+", ""},
	{2, "HSETNX hash member value", ""},
	{2, "HGET hash member", ""},
	{2, "HMGET hash member+", ""},
	{2, "HGETALL hash", ""},
	{4, "HDEL hash member+", ""},
	{1, "HLEN hash", ""},
	{1, "HEXISTS hash member", ""},
	{1, "HKEYS hash", ""},
	{1, "HVALS hash", ""},
	{3, "HINCRBY hash member integer", ""},
	{3, "HINCRBYFLOAT hash member float", ""},
	{1, "HSTRLEN hash member", ""},
	{2, "HSCAN hash 0 COUNT " + everything + " ?", "MATCH glob|NOVALUES"},

	{6, "ZADD zset ? score,member+", "CH|" + conditions},
	{4, "ZADD zset ? score member", "CH|INCR|INCR|" + conditions},
	{1, "ZCARD zset", ""},
	{2, "ZCOUNT zset bound bound", ""},
	{2, "ZSCORE zset member", ""},
	{3, "ZINCRBY zset score member", ""},
	{2, "ZRANK zset member ?", "WITHSCORE"},
	{3, "ZRANGE zset index index ?", "REV|WITHSCORES|" + paging},
	{4, "ZRANGE zset bound bound BYSCORE ?", "REV|" + paging},
	{2, "ZRANGEBYSCORE zset bound bound ?", paging},
	{2, "ZREVRANGE zset index index ?", "WITHSCORES|" + paging},
	{2, "ZREVRANGEBYSCORE zset bound bound ?", paging},
	{3, "ZREM zset member+", ""},
	{2, "ZREMRANGEBYSCORE zset bound bound", ""},
	{2, "ZREMRANGEBYRANK zset index index", ""},
	{2, "ZPOPMIN zset ?", "index"},
	{1, "ZPOPMAX zset ?", "index"},
	{1, "ZMSCORE zset member+", ""},
	{1, "ZREVRANK zset member ?", "WITHSCORE"},
	{1, "ZSCAN zset 0 COUNT " + everything + " ?", "MATCH glob"},
	{2, "ZADD " + tiedKey + " 0,member+", ""},
	{3, "ZRANGE " + tiedKey + " lexbound lexbound BYLEX ?", "REV|" + paging},
	{1, "ZRANGEBYLEX " + tiedKey + " lexbound lexbound ?", paging},
	{1, "ZREVRANGEBYLEX " + tiedKey + " lexbound lexbound ?", paging},
	{1, "ZLEXCOUNT " + tiedKey + " lexbound lexbound", ""},
	{1, "ZREMRANGEBYLEX " + tiedKey + " lexbound lexbound", ""},

	{3, "LPUSH list value+", ""},
	{3, "RPUSH list value+", ""},
	{3, "LPOP list ?", "index"},
	{3, "RPOP list ?", "index"},
	{1, "LPUSHX list value+", ""},
	{1, "RPUSHX list value+", ""},
	{1, "LSET list index value", ""},
	{2, "LREM list index value", ""},
	{1, "LLEN list", ""},
	{2, "LINDEX list index", ""},
	{3, "LRANGE list index index", ""},
	{2, "LTRIM list index index", ""},

	{4, "SADD set member+", ""},
	{3, "SREM set member+", ""},
	{2, "SISMEMBER set member", ""},
	{2, "SMEMBERS set", ""},
	{1, "SMISMEMBER set member+", ""},
	{1, "SSCAN set 0 COUNT " + everything + " ?", "MATCH glob"},
	{1, "SCARD set", ""},
	{3, "SPOP set ?", "index"},
}

// flushes are kept out of the grammar, where even the least weight would keep every collection small.
var flushes = []form{
	{1, "FLUSHDB ?", "SYNC|ASYNC"},
	{1, "FLUSHALL ?", "SYNC|ASYNC"},
}
