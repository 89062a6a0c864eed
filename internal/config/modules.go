package config

import (
	"errors"
	"path/filepath"
	"regexp"
)

// modules recognises a module by its file name. The ones that ship with Redis
// and Valkey are loaded by stock files whether or not anyone uses them, so they
// do not stop the start; a client that does use one gets "unknown command".
var modules = []struct {
	file   *regexp.Regexp
	notice string
}{
	{regexp.MustCompile(`(?i)mcaptcha|^libcache\.`), "is built in (the MCAPTCHA_CACHE commands)"},
	{regexp.MustCompile(`(?i)redis[-_]?cell`), "is built in (CL.THROTTLE)"},
	{
		regexp.MustCompile(`^(redisbloom|redisearch|redistimeseries|rejson|libjson|libsearch|libvalkey_bloom)\.`),
		"is not loaded, and Seep does not have its commands",
	},
}

// moduleTuning matches the prefix of the settings of Redis's bundled modules.
var moduleTuning = regexp.MustCompile(`^(search|ts|bf|cf)-`)

func (l *loader) loadModule(args []string) error {
	if len(args) == 0 {
		return errors.New("needs a path")
	}
	file := filepath.Base(args[0])
	for _, m := range modules {
		if m.file.MatchString(file) {
			l.notify("module %s %s", printable(l.table, file), m.notice)
			return nil
		}
	}
	return errors.New("not supported: Seep loads no modules, and only mCaptcha's and redis-cell are built in; remove it if no client needs its commands")
}
