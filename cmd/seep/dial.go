package main

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/redis/go-redis/v9"

	"seep/node"
)

// answerTimeout is how long a server has to accept a connection, and to answer a simple question.
const answerTimeout = 3 * time.Second

var hostAndPort = regexp.MustCompile(`^([\w.-]+|\[[\w:.%]+\]):\d+$`)

func checkAddress(address string) error {
	if !hostAndPort.MatchString(address) {
		return fmt.Errorf("the address %s is not HOST:PORT; %w", quoteWord(address), errUsage)
	}
	return nil
}

// nodeOptions says how to reach the node at an address, or without one the node
// on this machine. The settings in args give password and certificates.
func nodeOptions(address string, args []string) (*redis.Options, error) {
	s, err := loadSettings(args)
	if err != nil {
		return nil, err
	}
	options := &redis.Options{
		Addr: address, Password: s.RequirePass,
		MaxRetries: -1, DialerRetries: 1, DialTimeout: answerTimeout, ReadTimeout: 10 * s.ClusterElectionTimeout,
	}
	switch {
	case address != "":
		err = checkAddress(address)
	case s.ClientPort() == 0 && s.UnixSocket != "":
		options.Network, options.Addr = "unix", s.UnixSocket
		return options, nil
	default:
		s.TLSCluster = s.TLSCluster || s.Port == 0 // then tls-port is the only way in
		if s.ClientPort() == 0 {
			return nil, errors.New("the settings name no port at which to find the server; give its address as HOST:PORT")
		}
		options.Addr = net.JoinHostPort(localHost(s.Bind), strconv.Itoa(s.ClientPort()))
	}
	if err == nil {
		options.TLSConfig, err = node.ClusterTLS(s)
	}
	return options, err
}

// ask sends a node one command.
func ask(node *redis.Options, command ...any) (string, error) {
	client := redis.NewClient(node)
	defer client.Close() //nolint:errcheck // the reply has been read by then
	return client.Do(context.Background(), command...).Text()
}

// advice says how to tell a command what a server wants.
type advice struct{ tls, password string }

var nodeAdvice = advice{
	tls:      "give --tls-cluster yes, with tls-cert-file, tls-key-file and tls-ca-cert-file",
	password: "give its password as --requirepass or SEEP_REQUIREPASS",
}

// explain puts the failure to talk to a server in its user's terms.
func (a advice) explain(err error, secure bool) error {
	_, notTLS := errors.AsType[tls.RecordHeaderError](err)
	dial, _ := errors.AsType[*net.OpError](err)
	switch {
	case dial != nil && dial.Op == "dial":
		return fmt.Errorf("cannot connect: %w", dial.Err)
	case errors.Is(err, os.ErrDeadlineExceeded), errors.Is(err, context.DeadlineExceeded):
		if secure {
			return errors.New("no answer in time; is that a TLS port?")
		}
		return errors.New("no answer in time")
	case notTLS:
		return errors.New("that is not a TLS port")
	case errors.Is(err, io.EOF), errors.Is(err, syscall.ECONNRESET), errors.Is(err, syscall.EPIPE):
		if secure {
			return errors.New("it closed the connection; is that a TLS port, and does it want a client certificate?")
		}
		return fmt.Errorf("it closed the connection; if that is a TLS port, %s", a.tls)
	case redis.HasErrorPrefix(err, "NOAUTH"), redis.HasErrorPrefix(err, "WRONGPASS"):
		code, _, _ := strings.Cut(err.Error(), " ")
		return fmt.Errorf("it answered %s; %s", code, a.password)
	case strings.HasPrefix(err.Error(), "redis: can't parse"): // go-redis has no type for it
		return errors.New("it does not speak the Redis protocol")
	default:
		return err
	}
}
