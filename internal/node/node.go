// Package node plugs the parts of a server together, and starts and stops
// them in order.
package node

import (
	"context"
	"log/slog"
	"sync"

	"seep/cluster"
	"seep/commands"
	"seep/commands/admin"
	"seep/commands/exec"
	"seep/commands/limits"
	"seep/commands/proxy"
	"seep/internal/clock"
	"seep/internal/config"
	"seep/persist"
	"seep/persist/disk"
	"seep/server"
	"seep/server/web"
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

	// Interrupt, once it is closed, has Start give up loading. It may be nil.
	Interrupt <-chan struct{}
	// Hurry, once it is closed, has Stop cut cluster-drain-time short. It may be nil.
	Hurry <-chan struct{}
}

// Node is a running server.
type Node struct {
	// Wheel runs the node's timers. A test that moves the clock by hand turns it.
	Wheel *timerwheel.Wheel
	// Cluster is nil on a lone node.
	Cluster *cluster.Cluster

	data      data
	commands  *admin.Node
	proxy     *proxy.Proxy
	server    *server.Server
	web       *web.Server // nil without http-port
	stopWheel func()

	certificates *server.Certificates // nil without tls-port

	// groupsHeard is nil, unless the node started to serve before it knew its
	// cluster's number of groups. Then it is closed once the node does.
	groupsHeard <-chan struct{}

	hurry   <-chan struct{}
	askOnce sync.Once
	asked   chan struct{} // closed by SHUTDOWN
	final   persist.Final // as SHUTDOWN chose
}

// data is the keys of a node and what keeps them safe. [persist.Manager] describes the methods.
type data interface {
	PrepareClose(persist.Final) error
	Close(persist.Final) error
}

// Start returns once the node serves its data. While that loads, clients get LOADING.
func Start(o Options) (*Node, error) {
	settings := o.Settings.Current()
	certificates, err := loadCertificates(o)
	if err != nil {
		return nil, err
	}
	listeners, err := server.Listen(settings, certificates)
	if err != nil {
		return nil, err
	}
	n := &Node{certificates: certificates, hurry: o.Hurry, asked: make(chan struct{})}
	n.Wheel, n.stopWheel = startWheel(o.Clock)
	if err := n.openWeb(o); err != nil {
		listeners.Close()
		n.stopWheel()
		return nil, err
	}
	if err := n.serve(o, listeners); err != nil {
		n.closeWeb()
		n.stopWheel()
		return nil, err
	}
	o.Logger.Info("ready to accept connections", "listen", listeners.String())
	return n, nil
}

// serve loads the data, and takes over the listeners.
func (n *Node) serve(o Options, listeners server.Listeners) error {
	settings := o.Settings.Current()
	memory := new(store.Memory)
	limitMemory(memory, settings)
	o.Settings.OnChange(func(s *config.Settings) { limitMemory(memory, s) })
	n.commands = commands.New(exec.Options{Memory: memory, Settings: o.Settings, Clock: o.Clock, Logger: o.Logger}, o.Version)
	n.commands.Shutdown = n.shutdown
	n.proxy = proxy.New(n.commands.Engine)
	accept := sync.OnceFunc(func() {
		n.server = server.Serve(listeners, server.Options{
			Engine: n.commands.Engine, Sessions: n.commands.Sessions, Proxy: n.proxy, Settings: o.Settings, Wheel: n.Wheel, Logger: o.Logger,
		})
	})
	// With nothing to load, a script that only waits for the port must not get LOADING.
	if persist.HoldsData(settings.Dir) {
		o.Logger.Info("loading the data; clients get LOADING meanwhile")
		accept()
	}
	var loaded admin.Data
	if err := n.load(o, &loaded); err != nil {
		if n.server != nil {
			n.server.Close()
		} else {
			listeners.Close()
		}
		return err
	}

	n.commands.Loaded(loaded)
	if c := n.Cluster; c != nil {
		c.Relay().Serve(func() cluster.ForwardServer { return n.proxy.NewServer() })
		go func() {
			<-c.Done()
			n.askToStop(persist.SaveNever)
		}()
	}
	accept()
	if n.groupsHeard != nil {
		go n.endEarlyConnections()
	}
	if n.web != nil {
		n.web.Loaded(n.commands, n.Cluster)
	}
	return nil
}

// ShutdownAsked is closed once a client has sent SHUTDOWN, or the node cannot
// go on. The caller then calls Stop, which returns the reason for the latter.
func (n *Node) ShutdownAsked() <-chan struct{} { return n.asked }

func (n *Node) shutdown(final persist.Final, force bool) error {
	if !n.commands.Loading() {
		if err := n.data.PrepareClose(final); err != nil && !force {
			return err
		}
	}
	n.askToStop(final)
	return nil
}

func (n *Node) askToStop(final persist.Final) {
	n.askOnce.Do(func() {
		if n.web != nil {
			n.web.Stopping()
		}
		n.final = final
		close(n.asked)
	})
}

// Commands returns what runs the commands, for a caller that opens sessions without sockets.
func (n *Node) Commands() *admin.Node { return n.commands }

// NewDecider returns a way to limiters' decisions in database 0, wherever their keys are.
func (n *Node) NewDecider() *limits.Decider {
	if n.Cluster == nil {
		return limits.NewDecider(n.commands.NewExecutor(exec.Lone))
	}
	x := n.commands.NewExecutor(exec.Leading)
	x.Remote = n.proxy.NewForwarder(x)
	return limits.NewDecider(x)
}

// Held returns the bytes that the node holds for keys and for clients.
func (n *Node) Held() int64 { return n.commands.Memory.Used() + n.commands.Buffers.Load() }

// Stop hands over what the node leads, drains, ends all connections, makes the
// last snapshot and frees the node. Call it once.
func (n *Node) Stop() error {
	defer n.closeWeb()
	n.askToStop(persist.SaveIfConfigured)
	if n.Cluster != nil {
		n.Cluster.Leave()
		n.Cluster.Drain(n.hurry)
	}
	n.server.Close()
	n.stopWheel()
	return n.data.Close(n.final)
}

func startWheel(source clock.Source) (wheel *timerwheel.Wheel, stop func()) {
	wheel = timerwheel.New(source.Steady)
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
