// Package script runs Lua scripts as Redis does. It knows nothing of the store:
// a script reaches data only through a Host.
//
// Invariants:
//   - A script is compiled once, and any number of runs share it at once.
//   - A run leaves nothing behind for the next.
//   - A run ends within its time and memory limits, whatever the script does.
package script

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"seep/commands/script/library"
	"seep/commands/script/lua"
	"seep/internal/errcode"
	"seep/internal/words"
)

// Script is a compiled script.
type Script struct {
	// SHA is the SHA-1 of its source, in lower-case hex.
	SHA    string
	Source []byte // must not be changed
	Flags  Flags

	program *lua.Program
}

func (s *Script) size() int { return len(s.Source) + s.program.Size() }

// Flags are what a script declares on its first line.
type Flags uint8

// The flags. Declared is set for any script that starts with #!lua.
const (
	Declared Flags = 1 << iota
	NoWrites
	AllowOOM
	AllowStale
	NoCluster
	AllowCrossSlotKeys
)

var flagNames = map[string]Flags{
	"no-writes":             NoWrites,
	"allow-oom":             AllowOOM,
	"allow-stale":           AllowStale,
	"no-cluster":            NoCluster,
	"allow-cross-slot-keys": AllowCrossSlotKeys,
}

// Has reports whether flag is set.
func (f Flags) Has(flag Flags) bool { return f&flag != 0 }

// compile returns a script, or an error that is ready to be a reply.
func compile(sha string, source []byte) (*Script, error) {
	s := &Script{SHA: sha, Source: bytes.Clone(source)}
	if bytes.HasPrefix(source, []byte("#!")) {
		end := strings.IndexByte(library.CString(string(source[:min(len(source), lua.MaxSource)])), '\n')
		if end < 0 {
			return nil, errors.New("Invalid script shebang")
		}
		var err error
		if s.Flags, err = parseFlags(source[:end]); err != nil {
			return nil, err
		}
		source = source[end:] // The line break stays, for the line numbers.
	}
	var err error
	if s.program, err = lua.Compile("@user_script", string(source)); err != nil {
		return nil, errcode.Generic.Errorf("Error compiling script (new function): %w", err)
	}
	return s, nil
}

func parseFlags(line []byte) (Flags, error) {
	parts, err := words.Split(line)
	if err != nil {
		return 0, errors.New("Invalid engine in script shebang")
	}
	if string(parts[0]) != "#!lua" {
		return 0, fmt.Errorf("Unexpected engine in script shebang: %s", parts[0])
	}
	flags := Declared
	for _, option := range parts[1:] {
		names, ok := strings.CutPrefix(string(option), "flags=")
		if !ok {
			return 0, fmt.Errorf("Unknown lua shebang option: %s", option)
		}
		if names == "" {
			continue
		}
		for name := range strings.SplitSeq(names, ",") {
			if flagNames[name] == 0 {
				return 0, fmt.Errorf("Unexpected flag in script shebang: %s", name)
			}
			flags |= flagNames[name]
		}
	}
	return flags, nil
}
