package web

import (
	"encoding/json"
	"net/http"
	"strconv"
	"time"

	"seep/cluster"
	"seep/commands/admin"
	"seep/commands/limits"
	"seep/internal/stats"
	"seep/internal/traffic"
)

// listLength is the most keys, or captchas, in one list.
const listLength = 10

// status is what the page shows. status.d.ts describes it to the page's scripts.
type status struct {
	State   state
	Version string
	Figures *figures `json:",omitempty"`
}

type figures struct {
	Uptime              float64 // seconds
	Rates               []rate
	CommandRate         float64 // per second
	Clients             int64
	Keys                *int   `json:",omitempty"` // unknown while the disk is stalled
	PendingHits         *int64 `json:",omitempty"` // likewise
	Busiest, MostDenied []traffic.Key
	Captchas            []limits.CaptchaLoad
	Memory              memory
	Persistence         persistence
	Cluster             *cluster.Status `json:",omitempty"`
}

type memory struct {
	Used, Max, Buffers, Evicted int64
	Policy                      string
	Pressure                    *stats.PressureRates `json:",omitempty"`
}

type persistence struct {
	Logged, Saving          bool
	Fsync                   string
	LogSize, SnapshotSize   int64
	LogError, SnapshotError string   `json:",omitempty"`
	SnapshotAge             *float64 `json:",omitempty"` // seconds; unknown for one from before the start
	Changes                 uint64
	Stalled                 float64 // seconds
}

func (s *Server) serveStatus(w http.ResponseWriter, _ *http.Request) {
	c := s.condition()
	answer := status{State: c.state, Version: s.Version}
	if c.node != nil {
		answer.Figures = s.figures(c)
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(answer) // fails only if nobody is left to tell
}

func (s *Server) figures(c condition) *figures {
	e, settings, p := c.node.engine, s.Settings.Current(), c.persistence
	totals, busiest := e.Figures(), e.Traffic.Top(traffic.ByHits)
	wall, steady := s.Clock.Read()
	f := &figures{
		Uptime: (time.Duration(steady) - c.node.since).Seconds(), Rates: c.node.history.rates(),
		CommandRate: totals.Rates.Commands, Clients: totals.Clients,
		Busiest: listKeys(busiest), MostDenied: listKeys(e.Traffic.Top(traffic.ByDenied)), Captchas: []limits.CaptchaLoad{},
		Memory: memory{
			Used: totals.UsedMemory, Max: totals.MaxMemory, Policy: settings.MaxMemoryPolicy,
			Buffers: e.Buffers.Load(), Evicted: totals.EvictedKeys, Pressure: totals.Pressure.Recent,
		},
		Persistence: persistence{
			Logged: p.Logged, Fsync: settings.AppendFsync, LogSize: p.LogSize, LogError: errorText(p.LogErr),
			Saving: p.Saving, SnapshotSize: p.SnapshotSize, SnapshotError: errorText(p.SaveErr), Changes: p.Changes,
			Stalled: p.Stalled.Seconds(),
		},
		Cluster: c.cluster,
	}
	if totals.SizeKnown {
		f.Keys, f.PendingHits = &totals.Keys, &totals.PendingHits
	}
	if c.node.cluster != nil && c.cluster == nil {
		f.Cluster = &cluster.Status{State: "unknown"}
	}
	captchas, _ := admin.UnlessStalled(e, func() []limits.CaptchaLoad { return limits.FindCaptchas(e.Engine, busiest, listLength) })
	for _, captcha := range captchas {
		captcha.Name = printable(captcha.Name)
		f.Captchas = append(f.Captchas, captcha)
	}
	if p.Saves > 0 {
		f.Persistence.SnapshotAge = new(time.Unix(0, wall).Sub(p.SavedAt).Seconds())
	}
	return f
}

func listKeys(keys []traffic.Key) []traffic.Key {
	list := make([]traffic.Key, min(len(keys), listLength))
	for i := range list {
		list[i] = keys[i]
		list[i].Name = printable(keys[i].Name)
	}
	return list
}

// printable escapes what cannot be seen or is not UTF-8, so that a name can
// neither hide nor rearrange the text around it, and different names stay different.
func printable(name string) string {
	quoted := strconv.Quote(name)
	if name == "" || name[0] == ' ' || name[len(name)-1] == ' ' {
		return quoted
	}
	return quoted[1 : len(quoted)-1]
}

func errorText(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}
