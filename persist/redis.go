package persist

import (
	"cmp"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"

	"seep/internal/config"
)

// WarnOfRedisFiles says how to bring in what a Redis has left in the data directory.
func WarnOfRedisFiles(settings *config.Settings, log *slog.Logger) {
	// The commands hold no double quote or backslash, which the log would escape.
	// Redis is given a copy, since it appends to an AOF and may cut its tail.
	const (
		socket = "/tmp/seep-import.sock"
		load   = "cd $(mktemp -d) && cp -R %s . && redis-server --port 0 --unixsocket " + socket + " --unixsocketperm 700 --appendonly %s"
	)
	for _, file := range []struct{ name, isAOF string }{{"dump.rdb", "no"}, {"appendonly.aof", "yes"}, {"appendonlydir", "yes"}} {
		path, _ := filepath.Abs(filepath.Join(settings.Dir, file.name)) // on failure it is empty, which names no file
		if _, err := os.Stat(path); err != nil {
			continue
		}
		log.Warn("Seep does not load Redis's files, and leaves this one untouched; to bring its keys in, run the first command, "+
			"and once that Redis is ready the second, with Seep's password in SEEP_REQUIREPASS if it has one",
			"path", path,
			"first", fmt.Sprintf(load, shellWord(path), file.isAOF),
			"second", "seep import unix://"+socket+" "+findingFlags(settings))
	}
}

// findingFlags are the arguments with which a subcommand finds this server.
func findingFlags(s *config.Settings) string {
	var words []string
	if s.File != "" {
		words = append(words, shellWord(s.File))
	}
	words = append(words, "--port", fmt.Sprint(s.Port))
	if len(s.Bind) > 0 {
		words = append(words, "--bind", shellWord(s.Bind[0]))
	}
	switch {
	case s.ClientPort() == 0 && s.UnixSocket != "":
		words = append(words, "--unixsocket", shellWord(s.UnixSocket))
	case s.TLSCluster || s.Port == 0:
		words = append(words, "--tls-cluster yes --tls-port", fmt.Sprint(s.TLSPort), "--tls-cert-file", shellWord(s.TLSCertFile),
			"--tls-key-file", shellWord(s.TLSKeyFile), "--tls-ca-cert-file", shellWord(cmp.Or(s.TLSCACertFile, s.TLSCertFile)))
	}
	return strings.Join(words, " ")
}

func shellWord(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }
