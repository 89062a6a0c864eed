// Package differential sends the same seeded random commands, good and bad, to Seep and to real
// Redis, and compares every reply. At the end it restarts Seep and compares all the data.
//
// It runs under `make compat`. To search further, or to repeat a failure:
//
//	go test -tags compat ./test/differential -seeds 500
//	go test -tags compat ./test/differential -seeds 500 -run '/^seed123$'
//
// To cover another command, add a row to the grammar.
package differential
