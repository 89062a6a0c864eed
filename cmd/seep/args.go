package main

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"seep/internal/config"
)

// findFlag returns the index of the first of args that is a flag and matches, or -1.
func findFlag(args []string, matches func(string) bool) int {
	for i, arg := range args {
		// A password may look like anything.
		if matches(arg) && (i == 0 || !strings.EqualFold(args[i-1], "--requirepass")) {
			return i
		}
	}
	return -1
}

func hasFlag(args []string, names ...string) bool {
	return findFlag(args, func(arg string) bool { return slices.Contains(names, arg) }) >= 0
}

var yesOrNo = regexp.MustCompile(`^(?i)(yes|no)$`)

// cutSwitch takes a command's own flag from among the settings, and reports whether it was there.
func cutSwitch(args []string, name string) (rest []string, found bool, err error) {
	for {
		i := findFlag(args, func(arg string) bool { return arg == name || strings.HasPrefix(arg, name+"=") })
		if i < 0 {
			return args, found, nil
		}
		// Settings are written that way, and a "no" that is left behind might pass for one more value of a list.
		if args[i] != name || i+1 < len(args) && yesOrNo.MatchString(args[i+1]) {
			return nil, false, fmt.Errorf("%s takes no value; give it alone, or leave it out", name)
		}
		args, found = slices.Concat(args[:i], args[i+1:]), true
	}
}

// cutOptions is cutSwitch for flags with a value, given as "--name value" or "--name=value".
func cutOptions(args []string, options map[string]*string) (rest []string, err error) {
	for {
		i := findFlag(args, func(arg string) bool { name, _, _ := strings.Cut(arg, "="); return options[name] != nil })
		if i < 0 {
			return args, nil
		}
		name, value, joined := strings.Cut(args[i], "=")
		end := i + 1
		if !joined && end < len(args) && !strings.HasPrefix(args[end], "--") {
			value, end = args[end], end+1
		}
		if value == "" {
			return nil, fmt.Errorf("%s needs a value", name)
		}
		*options[name], args = value, slices.Concat(args[:i], args[end:])
	}
}

// startsWithStray reports whether args start with something that would be taken
// for a config file, and was hardly meant as one.
func startsWithStray(args []string) bool {
	if len(args) == 0 || strings.HasPrefix(args[0], "-") {
		return false
	}
	if info, err := os.Stat(args[0]); err == nil && !info.IsDir() {
		return false
	}
	return strings.ContainsAny(args[0], ":@\n") || !strings.Contains(args[0], "/") && !strings.HasSuffix(args[0], ".conf")
}

var plainWord = regexp.MustCompile(`^[\w.-]{0,64}$`)

// quoteWord shows an argument that was not understood, unless it might be a URL with a password.
func quoteWord(arg string) string {
	if !plainWord.MatchString(arg) {
		return "(not shown)"
	}
	return strconv.Quote(arg)
}

// loadSettings reads what is left of a command's arguments as the server would.
func loadSettings(args []string) (*config.Settings, error) {
	if startsWithStray(args) {
		return nil, fmt.Errorf("unexpected argument %s; %w", quoteWord(args[0]), errUsage)
	}
	s, _, err := config.Load(args, os.Environ())
	return s, err
}
