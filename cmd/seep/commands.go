package main

import (
	"errors"
	"io"
)

// errUsage is followed by the command's synopsis when it is shown.
var errUsage = errors.New("usage")

// A command is something that seep does other than serve.
type command struct {
	name, arguments, summary string
	details                  string
	run                      func(args []string, out io.Writer) error
}

const aboutSettings = `SETTINGS are [FILE.conf] [--SETTING VALUE ...] and the environment, as for the
server; seep --help lists them.`

const aboutReaching = aboutSettings + ` They give the password, the certificates
(with --tls-cluster yes) and, if no address is named, the port on this machine.`

var commands = []command{
	{"health", "[SETTINGS]", "exit with 0 if the server on this machine can serve", aboutSettings, health},
	{"check", "[DIR] [--salvage NEW_DIR]", "verify a stopped server's data directory, and change nothing in it", `
  DIR                if left out, SEEP_DIR or the default of dir
  --salvage NEW_DIR  copy what is left of a lone node's data into a new directory`, check},
	{"import", "URL [--to HOST:PORT] [--replace] [SETTINGS]", "copy the keys of a running Redis, with their TTLs, into a running Seep", `
  URL                   redis://[USER:PASSWORD@]HOST[:PORT][/DB], the same with
                        rediss:// for TLS, or unix:///PATH[?db=DB]. Any node of a
                        cluster will do. Without DB, all databases are copied
  --to HOST:PORT        the Seep, or any node of its cluster
  --replace             overwrite the keys that Seep has already
  --source-cacert FILE  for rediss://, the authority to trust
  --source-cert FILE    for rediss://, a client certificate
  --source-key FILE     and its key

` + userVariable + ` and ` + passwordVariable + ` stand in for those of the URL.
What cannot be carried is listed on standard output, and the exit status is then 3.

` + aboutReaching, importKeys},
	{"cluster status", "[HOST:PORT] [SETTINGS]", "show the nodes, groups, leaders and lag of a cluster", `
The exit status is 1 unless all slots are served.

` + aboutReaching, showStatus},
	{"cluster remove", "HOST:PORT [--via HOST:PORT] [SETTINGS]", "move a node's groups to the others, and take it out", `
  --via HOST:PORT  the node to ask, if the one to be removed is gone

` + aboutReaching, removeNode},
	{"cluster recover", "OLD_DIR... [" + allowMissingFlag + "] --dir NEW_DIR --cluster-peers HOST:PORT [SETTINGS]",
		"start a new cluster from what is left of an old one", `
  ` + allowMissingFlag + `  give up the keys of groups that no OLD_DIR has

` + aboutSettings + ` Give those that the new node will have.`, recoverCluster},
}
