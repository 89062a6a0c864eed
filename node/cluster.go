package node

import (
	"crypto/tls"
	"net"

	"seep/cluster"
	"seep/cluster/transport"
	"seep/commands"
	"seep/config"
	"seep/persist"
	"seep/server"
)

// openCluster has the node serve its share of a cluster.
func (n *Node) openCluster(o Options, engine *commands.Options) error {
	settings := o.Settings.Current()
	secure, err := ClusterTLS(settings)
	if err != nil {
		return err
	}
	bus, err := server.ListenPort(settings, settings.ClusterPort)
	if err != nil {
		return err
	}
	listeners := make([]net.Listener, len(bus))
	for i, l := range bus {
		listeners[i] = l
	}
	c, err := cluster.Open(cluster.Options{
		Settings: o.Settings, Listeners: listeners, TLS: secure,
		Clock: o.Clock, Memory: engine.Memory, Wheel: n.Wheel, Logger: o.Logger, Hook: o.DiskHook,
	})
	if err != nil {
		bus.Close()
		return err
	}
	persist.WarnOfRedisFiles(settings, o.Logger)
	n.Cluster, n.data = c, member{c}
	engine.Topology, engine.Persistence = c, c.Persistence()
	engine.Network = c.Relay()
	engine.ClusterStatus = func() any { return c.Status() }
	engine.ClusterRemove = c.Remove
	go func() {
		<-c.Done()
		n.askToStop(persist.SaveNever)
	}()
	return nil
}

// ClusterTLS returns the configuration with which nodes talk to each other, or
// nil if that is plain text.
func ClusterTLS(s *config.Settings) (*tls.Config, error) {
	if !s.TLSCluster {
		return nil, nil
	}
	mutual := *s
	mutual.TLSAuthClients = "yes"
	loaded, err := server.TLSConfig(&mutual)
	if err != nil {
		return nil, err
	}
	return transport.MutualTLS(loaded.Certificates, loaded.ClientCAs), nil
}

// member is the data of a cluster's node. Its log has every change, so it needs no last snapshot.
type member struct{ *cluster.Cluster }

func (m member) PrepareClose(final persist.Final) error {
	if final == persist.SaveAlways {
		return m.Persistence().Save()
	}
	return nil
}

func (m member) Close(persist.Final) error { return m.Cluster.Close() }
