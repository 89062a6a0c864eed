package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"strconv"
	"strings"
	"time"
)

// health checks that the server on this machine answers. The image has no
// other program to do that with.
func health(args []string, _ io.Writer) error {
	s, err := loadSettings(args)
	if err != nil {
		return err
	}
	network, address := "tcp", net.JoinHostPort(localHost(s.Bind), strconv.Itoa(s.Port))
	switch {
	case s.UnixSocket != "":
		network, address = "unix", s.UnixSocket
	case s.Port == 0:
		return errors.New("the health check needs port or unixsocket")
	}
	if err := ping(network, address); err != nil {
		return fmt.Errorf("%s: %w", address, advice{tls: "give the plain port or unixsocket"}.explain(err, false))
	}
	return nil
}

func ping(network, address string) error {
	conn, err := net.DialTimeout(network, address, answerTimeout)
	if err != nil {
		return err
	}
	defer conn.Close()
	if err := conn.SetDeadline(time.Now().Add(answerTimeout)); err != nil {
		return err
	}
	if _, err := fmt.Fprint(conn, "PING\r\n"); err != nil {
		return err
	}
	reply, err := bufio.NewReader(conn).ReadString('\n')
	// To be asked for the password is an answer too, and the check need not know it.
	if err == nil && !strings.HasPrefix(reply, "+PONG") && !strings.HasPrefix(reply, "-NOAUTH") {
		return fmt.Errorf("it answered %q", strings.TrimSpace(reply))
	}
	return err
}
