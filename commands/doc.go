// Package commands gives requests their meaning.
//
// One table describes every command, and a file per family holds its rows and
// handlers. A handler sees only a [Call]: its arity is checked, its keys are
// locked, and if it returns an error then that is its reply and whatever it
// changed or wrote is taken back.
//
// Nothing here touches a socket. A [Session] takes requests and hands back
// replies, once what they tell of is safe.
//
// The files that are not families:
//
//	engine, session          what sessions share, and what each has
//	table, keyspec, syntax   the rows, and how a request finds its own
//	dispatch, convoy, batch  from a request to its transaction to its reply
//	route*                   which store has a key, or a shard
//	ledger, stats*, observe  counting and timing, for INFO, MONITOR and SLOWLOG
//	plain*                   the plain port of a cluster, on the client's node
//	desk, deputy             the same, on the node that leads the key
package commands
