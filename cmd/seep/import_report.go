package main

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"seep/internal/migrate"
)

// logInterval is how often progress gets a line of its own, where there is no terminal to draw on.
const logInterval = 10 * time.Second

// importReport lists what an import leaves, and shows its progress. Failures to
// do the latter are ignored, as no reason to stop.
type importReport struct {
	out    io.Writer
	outErr error

	status   *os.File
	expected int64
	bar      *progressbar.ProgressBar // nil without a terminal
	logged   time.Time
}

func newImportReport(out io.Writer, status *os.File, expected int64) *importReport {
	r := &importReport{out: out, status: status, expected: expected, logged: time.Now()}
	if term.IsTerminal(int(status.Fd())) && expected > 0 {
		r.bar = progressbar.NewOptions64(expected,
			progressbar.OptionSetWriter(status), progressbar.OptionFullWidth(), progressbar.OptionThrottle(100*time.Millisecond),
			progressbar.OptionShowCount(), progressbar.OptionShowIts(), progressbar.OptionSetItsString("keys"),
			progressbar.OptionSetRenderBlankState(true), progressbar.OptionClearOnFinish())
	}
	return r
}

func (r *importReport) NotCarried(line string) { r.print("not carried: %s", line) }

func (r *importReport) Progress(totals migrate.Totals) {
	if r.bar != nil {
		_ = r.bar.Set64(min(totals.Done(), r.expected)) // the source may have grown
	} else if time.Since(r.logged) >= logInterval {
		_, _ = fmt.Fprintf(r.status, "%d of about %d keys\n", totals.Done(), r.expected)
		r.logged = time.Now()
	}
}

func (r *importReport) print(format string, args ...any) {
	if r.bar != nil {
		_ = r.bar.Clear()
	}
	_, err := fmt.Fprintf(r.out, format+"\n", args...)
	r.outErr = cmp.Or(r.outErr, err)
}

// finish sums up, and returns an error if any of the report is lost.
func (r *importReport) finish(im *migrate.Import, totals migrate.Totals) error {
	if im.Scripts > 0 {
		r.print("note: the source has %s cached, which it does not give out; clients send theirs again on NOSCRIPT", plural(im.Scripts, "script"))
	}
	if im.Functions > 0 {
		r.print("note: the source has %s, and Seep has no FCALL", plural(im.Functions, "function"))
	}
	if totals.Kept > 0 {
		r.print("note: Seep keeps its own value of a key that it has already; --replace overwrites it")
	}
	r.print("%s copied, %d already there, %d gone meanwhile, %d not carried", plural(totals.Copied, "key"), totals.Kept, totals.Gone, totals.Left)
	return r.outErr
}

func plural(n int64, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}
