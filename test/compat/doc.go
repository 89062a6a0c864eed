// Package compat runs outside programs against a real Seep process: Redis's own tools, and client
// libraries, unmodified, through the small drivers in the directories below.
//
// A driver takes HOST:PORT and a scenario, and prints what the library decided, leaving out whatever
// differs from one run to the next. Where Redis can run the scenario, the two outputs must be equal.
//
// Run these with `make compat`, which first builds the drivers and installs what they need under
// .tools. After that, `go test -tags compat ./test/compat` works too.
package compat
