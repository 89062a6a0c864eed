package commands

import (
	"slices"

	"seep/internal/config"
)

var redacted = []byte("(redacted)")

// public returns a request as other clients may be shown it: with no credentials.
func (cmd *command) public(args [][]byte) [][]byte {
	if cmd.harmless == nil {
		return args
	}
	shown := slices.Clone(args)
	for i := cmd.words + cmd.harmless(args[cmd.words:]); i < len(shown); i++ {
		shown[i] = redacted
	}
	return shown
}

// The functions below are those of [command.harmless]. All that follows the
// first doubtful argument is hidden, since a password with spaces in it, or in
// the wrong place, turns up as other arguments.

func noneHarmless([][]byte) int { return 0 }

func harmlessInHello(args [][]byte) (n int) {
	if len(args) == 0 || !is(args[0], "2") && !is(args[0], "3") {
		return 0
	}
	for n = 1; n+1 < len(args) && is(args[n], "setname"); {
		n += 2
	}
	if n < len(args) && is(args[n], "auth") {
		n++
	}
	return n
}

func harmlessInConfigSet(args [][]byte) (n int) {
	for ; n+1 < len(args); n += 2 {
		switch known, secret := config.Secrecy(string(args[n])); {
		case !known:
			return n
		case secret:
			return n + 1
		}
	}
	return n
}

// harmlessInRequest is for arguments that are a request themselves, perhaps of a command that only Redis has.
func harmlessInRequest([][]byte) int { return 1 }
