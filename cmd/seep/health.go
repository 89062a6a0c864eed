package main

import (
	"fmt"
	"io"

	"github.com/redis/go-redis/v9"
)

// health checks that the server on this machine answers. The image has no
// other program to do that with.
func health(args []string, _ io.Writer) error {
	s, err := loadSettings(args)
	if err != nil {
		return err
	}
	s.TLSCluster = false // a way in that needs no certificates is enough
	server, err := nodeOptions("", s)
	if err != nil {
		return err
	}
	server.ReadTimeout = answerTimeout
	// To be asked for the password is an answer too: CONFIG SET may have changed it.
	if _, err := ask(server, "PING"); err != nil && !redis.IsAuthError(err) {
		return fmt.Errorf("%s: %w", server.Addr, advice{tls: "give it as --tls-port, with --port 0"}.explain(err, server.TLSConfig != nil))
	}
	return nil
}
