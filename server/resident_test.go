package server_test

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"seep/test/oracle"
)

// flood is a load that would take several times the cap.
type flood struct {
	name    string
	clients int
	cost    int // the cap is divided by this to give the number of requests
	request func(i, n int) string
}

var padding = strings.Repeat("x", 4*mb)

func set(prefix string, i, size int) string {
	return oracle.Encode("SET", prefix+strconv.Itoa(i), padding[:size], "EX", "9999")
}

var floods = []flood{
	{"small", 1, 24, func(i, _ int) string { return set("rate:limit:ip:100", i, 1) }},
	{"names", 1, 200, func(i, _ int) string { return set(padding[:300], i, 1) }},
	{"COUNT", 1, 48, func(i, _ int) string {
		return fmt.Sprintf("MCAPTCHA_CACHE.COUNT rate:limit:ip:100%d %d\r\n", i, 3600+i%80_000)
	}},
	{"2KB", 1, 512, func(i, _ int) string { return set("", i, 2<<10) }},
	{"100KB", 1, 25 << 10, func(i, _ int) string { return set("", i, 100<<10) }},
	{"growing", 1, 1000, func(i, n int) string { return set("", i%(n/8), 1000+i/(n/8)*2000) }},
	{"4MB", 50, mb / 2, func(i, _ int) string { return set("", i, 4*mb) }},
}

// BenchmarkResident shows how closely maxmemory bounds the real program's
// resident memory: at its peak, at rest, and after FLUSHALL.
func BenchmarkResident(b *testing.B) {
	for _, limit := range []int{64, 256} {
		for _, policy := range []string{"noeviction", "allkeys-lru", "volatile-lru"} {
			for _, f := range floods {
				b.Run(fmt.Sprintf("%dmb/%s/%s", limit, policy, f.name), func(b *testing.B) {
					for b.Loop() {
						f.measure(b, limit*mb, policy)
					}
				})
			}
		}
	}
}

func (f flood) measure(b *testing.B, limit int, policy string) {
	p := startProcess(b, "", "--save", "", "--appendonly", "no",
		"--maxmemory", strconv.Itoa(limit), "--maxmemory-policy", policy, "--maxmemory-clients", "25%")
	admin := oracle.Dial(b, p.addr, 2)
	resident := func() float64 { return float64(admin.Info("used_memory_rss")) / mb }

	var running sync.WaitGroup
	for client := range f.clients {
		conn := dial(b, "tcp", p.addr)
		running.Go(func() { f.send(conn, client, limit/f.cost) })
		running.Go(func() { _, _ = io.Copy(io.Discard, conn) })
	}
	done := make(chan struct{})
	go func() {
		running.Wait()
		close(done)
	}()
	peak := 0.0
	for flooding := true; flooding; peak = max(peak, resident()) {
		select {
		case <-done:
			flooding = false
		case <-time.After(5 * time.Millisecond):
		}
	}
	const settling = 2200 * time.Millisecond
	b.ReportMetric(peak, "peak-MB")
	time.Sleep(settling)
	b.ReportMetric(resident(), "rest-MB")
	b.ReportMetric(float64(admin.Info("used_memory"))/mb, "used-MB")
	admin.Expect("FLUSHALL", "OK")
	time.Sleep(settling)
	b.ReportMetric(resident(), "flushed-MB")
}

// send writes one client's share of n requests. The server may hang up on it.
func (f flood) send(conn net.Conn, client, n int) {
	w := bufio.NewWriter(conn)
	for i := client; i < n; i += f.clients {
		if _, err := w.WriteString(f.request(i, n)); err != nil {
			return
		}
	}
	if w.Flush() == nil {
		_ = conn.(*net.TCPConn).CloseWrite()
	}
}
