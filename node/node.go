// Package node plugs the parts of a server together, and starts and stops
// them in order.
package node

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"seep/clock"
	"seep/cluster"
	"seep/commands"
	"seep/config"
	"seep/persist"
	"seep/persist/disk"
	"seep/server"
	"seep/store"
	"seep/timerwheel"
)

// Options are what a node takes from its surroundings.
type Options struct {
	Settings *config.Live
	Clock    clock.Source
	Logger   *slog.Logger
	Version  string
	DiskHook disk.Hook // nil outside tests
}

// Node is a running server.
type Node struct {
	// Wheel runs the node's timers. A test that moves the clock by hand turns it.
	Wheel *timerwheel.Wheel

	store     *store.Store
	keeper    *persist.Keeper
	server    *server.Server
	stopWheel func()

	askOnce sync.Once
	asked   chan struct{} // closed by SHUTDOWN
	final   persist.Final // as SHUTDOWN chose
}

// Start returns once the node serves clients.
func Start(o Options) (*Node, error) {
	settings := o.Settings.Current()
	listeners, err := server.Listen(settings)
	if err != nil {
		return nil, err
	}
	memory := new(store.Memory)
	limitMemory(memory, settings)
	o.Settings.OnChange(func(s *config.Settings) { limitMemory(memory, s) })

	storeClock := clock.New(o.Clock)
	n := &Node{store: store.New(store.Options{Clock: storeClock, Memory: memory}), asked: make(chan struct{})}
	n.keeper, err = persist.Open(persist.Options{
		Settings: o.Settings, Store: n.store, Memory: memory, Clock: storeClock, Logger: o.Logger, Hook: o.DiskHook,
	})
	if err != nil {
		listeners.Close()
		n.store.Close()
		return nil, err
	}
	n.Wheel, n.stopWheel = startWheel(o.Clock)
	n.store.Start(n.keeper.Journal(), n.Wheel)
	n.keeper.Start()

	engine := commands.New(commands.Options{
		Store:    n.store,
		Memory:   memory,
		Topology: cluster.Lone{Host: settings.ClusterAnnounceIP, Port: settings.ClusterAnnouncePort, ListenPort: settings.Port},
		Settings: o.Settings,
		Clock:    o.Clock,
		Logger:   o.Logger,
		Version:  o.Version,

		Persistence: n.keeper,
		Shutdown:    n.shutdown,
	})
	n.server = server.Serve(listeners, server.Options{Engine: engine, Settings: o.Settings, Wheel: n.Wheel, Logger: o.Logger})
	o.Logger.Info("ready to accept connections", "listen", listeners.String())
	return n, nil
}

// ShutdownAsked is closed once a client has sent SHUTDOWN. The caller then calls Stop.
func (n *Node) ShutdownAsked() <-chan struct{} { return n.asked }

func (n *Node) shutdown(final persist.Final, force bool) error {
	if err := n.keeper.PrepareClose(final); err != nil && !force {
		return err
	}
	n.askOnce.Do(func() {
		n.final = final
		close(n.asked)
	})
	return nil
}

// Held returns the bytes that the node holds for keys and for clients.
func (n *Node) Held() int64 { return n.server.Engine.Memory.Used() + n.server.Engine.Buffers.Load() }

// Stop ends all connections, makes the last snapshot and frees the node. Call it once.
func (n *Node) Stop() error {
	n.server.Close()
	n.stopWheel()
	defer n.store.Close()
	return n.keeper.Close(n.final)
}

func startWheel(source clock.Source) (wheel *timerwheel.Wheel, stop func()) {
	wheel = timerwheel.New(func() time.Duration {
		_, steady := source.Read()
		return time.Duration(steady)
	})
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { wheel.Run(ctx) })
	return wheel, func() {
		cancel()
		running.Wait()
	}
}

func limitMemory(memory *store.Memory, s *config.Settings) {
	policies := map[string]store.Policy{
		"noeviction":   store.NoEviction,
		"allkeys-lru":  store.AllKeysLRU,
		"volatile-lru": store.VolatileLRU,
	}
	memory.SetLimit(s.MaxMemory, policies[s.MaxMemoryPolicy])
}
