// Package transcripts tests behaviour with conversations that anyone who knows Redis can read.
// They are the files in testdata, one for each family of commands.
//
// `make test` plays every case against Seep, in RESP2 and in RESP3. `make compat` also plays against
// real Redis every case that Redis can follow, which keeps the expected replies honest.
//
//	go test ./test/transcripts -run 'TestSeep/strings/GETEX'
//	go test ./test/transcripts -run 'TestRedis/strings' -tags compat
//
// # Cases
//
// A file holds cases, and each gets an empty server of its own. Blank lines and lines that start
// with # are ignored. An indented line continues the one before it, after one space.
//
//	== A key expires
//	> SET greeting "hello world" PX 100
//	OK
//	advance 150ms
//	> GET greeting
//	nil
//
// # Steps
//
//	> COMMAND arg      Send a command. At least one reply must follow. An argument is a bare word,
//	                   "quoted as in Go\r\n", or 'taken as it is', which suits JSON and Lua.
//	2> COMMAND arg     The same on a second connection, and so on. Each is made when first used.
//	2>                 Turn to a connection, to send bytes or to read what was pushed.
//	send "PING\r\n"    Send bytes as they are on the current connection.
//	advance 29s        Let time pass. Seep's clock moves only here. Redis has to be waited for, so
//	                   keep it short, with a margin, in a case that Redis plays too.
//	step -1h           Move the wall clock alone, as an operator or NTP might.
//	restart            Stop the server and start it on the same directory. Connections are made anew.
//	restart after 2s   The same, with time passing while it is down.
//
// # Replies
//
// Any other line is the next reply on the current connection, as oracle.Reply renders it:
//
//	OK    42    "text"    nil    [1, "two"]    (error) ERR syntax error    (nil array)    (closed)
//	{"field": 1}    (set) ["a"]    (double) 1.5    (bool) t    (verbatim) "txt:text"    (push) [1]
//
// It holds for both protocols, unless a line that starts with resp3 follows:
//
//	> ZSCORE board ada
//	"1.5"
//	resp3 (double) 1.5
//
// Where a reply cannot be known exactly:
//
//	<any>              matches any text.
//	<9900..10000>      matches an integer in that range.
//	<$id>              matches any text, and a later argument $id stands for it.
//	sorted ["a", "b"]  compares the items after sorting them by their text.
//
// # Options
//
// These lines apply to a whole case:
//
//	settings --requirepass secret   Start the server with these flags.
//	protocol 2                      Play in this protocol only, as a case that sends HELLO must.
//	seep-only REASON                Do not play against Redis, for the reason given.
//
// A case that uses restart, step or one of Seep's own commands is seep-only without saying so.
package transcripts
