package main

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"seep/internal/migrate"
)

const (
	userVariable     = "SEEP_IMPORT_USER"
	passwordVariable = "SEEP_IMPORT_PASSWORD"

	resumeAdvice = "the keys that were copied are whole, and the same command copies the rest"
)

var errIncomplete = errors.New("the import is incomplete")

var sourceAdvice = advice{
	tls:      "use rediss://",
	password: "give its user and password in the URL, or as " + userVariable + " and " + passwordVariable,
}

// importKeys copies the keys of the Redis that args name into a Seep.
func importKeys(args []string, out io.Writer) error {
	options, err := parseImport(args)
	if err != nil {
		return err
	}
	ctx, stopSignals := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
	defer stopSignals()
	context.AfterFunc(ctx, stopSignals) // a second signal does not wait for the writes under way

	im, err := migrate.Open(ctx, options)
	if err != nil {
		return explainOpen(err, options)
	}
	defer im.Close()
	report := newImportReport(out, os.Stderr, im.Keys)
	totals, err := im.Run(ctx, report)
	printErr := report.finish(im, totals)
	switch {
	case err != nil && ctx.Err() != nil:
		return errors.New("interrupted; " + resumeAdvice)
	case errors.As(err, new(*migrate.ServerError)):
		return fmt.Errorf("stopped short: %w; %s", err, resumeAdvice)
	case err != nil:
		return err
	case printErr != nil:
		return printErr
	case totals.Evicted > 0:
		return fmt.Errorf("%w: the target evicted %s meanwhile; raise its maxmemory", errIncomplete, plural(totals.Evicted, "key"))
	case totals.Left > 0:
		return fmt.Errorf("%w: %s could not be carried", errIncomplete, plural(totals.Left, "key"))
	default:
		return nil
	}
}

// explainOpen says what to do about a side that did not answer at the start.
func explainOpen(err error, o migrate.Options) error {
	failure, ok := errors.AsType[*migrate.ServerError](err)
	switch {
	case !ok:
	case failure.Side == migrate.SourceSide:
		failure.Err = sourceAdvice.explain(failure.Err, o.Source.Options.TLSConfig != nil)
	default:
		failure.Err = nodeAdvice.explain(failure.Err, o.Target.TLSConfig != nil)
	}
	return err
}

func parseImport(args []string) (o migrate.Options, err error) {
	var to, authority, certificate, key string
	if args, o.Replace, err = cutSwitch(args, "--replace"); err != nil {
		return o, err
	}
	args, err = cutOptions(args, map[string]*string{"--to": &to, "--source-cacert": &authority, "--source-cert": &certificate, "--source-key": &key})
	if err != nil {
		return o, err
	}
	i := findFlag(args, func(arg string) bool { return strings.Contains(arg, "://") })
	if i < 0 {
		return o, fmt.Errorf("expected the source as a URL, such as redis://HOST; %w", errUsage)
	}
	if o.Source, err = migrate.ParseSource(args[i]); err != nil {
		return o, err
	}
	source := o.Source.Options
	source.Username = cmp.Or(source.Username, os.Getenv(userVariable))
	source.Password = cmp.Or(source.Password, os.Getenv(passwordVariable))
	if source.Username != "" && source.Password == "" {
		return o, errors.New("the source has a user and no password; a password alone is written redis://:PASSWORD@HOST")
	}
	if err := loadCertificates(source.TLSConfig, authority, certificate, key); err != nil {
		return o, err
	}
	settings, err := loadSettings(slices.Concat(args[:i], args[i+1:]))
	if err != nil {
		return o, err
	}
	o.Target, err = nodeOptions(to, settings)
	return o, err
}

// loadCertificates adds the files that are named to the source's configuration, which is nil without TLS.
func loadCertificates(c *tls.Config, authority, certificate, key string) error {
	if c == nil && authority+certificate+key != "" {
		return errors.New("--source-cacert, --source-cert and --source-key need a rediss:// URL")
	}
	if authority != "" {
		pem, err := os.ReadFile(authority)
		if err != nil {
			return fmt.Errorf("--source-cacert: %w", err)
		}
		if c.RootCAs = x509.NewCertPool(); !c.RootCAs.AppendCertsFromPEM(pem) {
			return fmt.Errorf("--source-cacert: %s holds no PEM certificate", authority)
		}
	}
	if (certificate == "") != (key == "") {
		return errors.New("--source-cert and --source-key go together")
	}
	if certificate != "" {
		pair, err := tls.LoadX509KeyPair(certificate, key)
		if err != nil {
			return fmt.Errorf("--source-cert and --source-key: %w", err)
		}
		c.Certificates = []tls.Certificate{pair}
	}
	return nil
}
