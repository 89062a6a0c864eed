// Package scripts tests Lua scripts through real sockets: their limits and
// atomicity, and under the tag compat, that generated scripts get the same
// replies from Seep as from Redis.
//
//	go test -tags compat ./test/scripts -run Generated -seed 7 -scripts 20000
package scripts
