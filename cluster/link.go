package cluster

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"

	"seep/cluster/roster"
	"seep/cluster/transport"
)

// A node sends to a peer on one link, which may take one of three paths. While
// the link is missing, or does not take the best path, the better ones are dialled
// beside it, and one that connects takes its place. All other connections to the
// peer take the link's path.

// path is a way to a peer. Lower is better.
type path int

const (
	pathRoster    path = iota // to its address in the roster
	pathAnnounced             // to the address that it announces, as it may have moved
	pathDetour                // through a third member
	paths
)

const (
	// fallbackTicks is the roster address's lead over the other paths.
	fallbackTicks = 2
	// detourFormat is the first format whose builds pipe detours and answer pings.
	detourFormat = 2
)

// link is a connection to a peer, or an attempt at one.
type link struct {
	*transport.Link
	path    path
	address string    // of the peer
	via     roster.ID // the third member of a detour
	since   int       // the tick at which it was dialled, and later that at which it connected
	hangUp  context.CancelFunc
}

// links is the part of a peer that keeps a link to it.
type links struct {
	member   roster.Member // as in the roster
	bus      string        // where to dial it
	link     *link         // nil while there is none
	attempts [paths]*link
	wanting  int // ticks for which a better link has been wanted
	detours  int // attempts so far, so that the third members take turns
	told     complaints
}

// locate takes in what the roster says of the peer.
func (p *peer) locate(member roster.Member) {
	moved := p.bus == "" || member.Bus() != p.member.Bus()
	p.member = member
	if !moved {
		return
	}
	if l := p.link; l != nil && l.path == pathAnnounced && l.address == member.Bus() {
		l.path = pathRoster
		p.told = nil
		p.cancelAttempts(0)
		return
	}
	p.hangUp()
	p.bus = member.Bus()
	p.maintainLink()
}

// hangUp ends the link, and every attempt at one.
func (p *peer) hangUp() {
	p.cancelAttempts(0)
	if p.link != nil {
		p.setLink(nil)
	}
}

// cancelAttempts ends the attempts that have been under way for at least so many ticks.
func (p *peer) cancelAttempts(age int) {
	for path, l := range p.attempts {
		if l != nil && p.cluster.ticks-l.since >= age {
			l.hangUp()
			p.attempts[path] = nil
		}
	}
}

// linkWorks reports whether there is a link that is not under suspicion. A
// connection that the network has begun to lose shows no error for a long time.
func (p *peer) linkWorks() bool {
	return p.link != nil && (p.up || p.cluster.ticks-p.link.since < electionTicks)
}

// wants reports whether a link by a path would be better than the present one.
func (p *peer) wants(path path) bool { return !p.linkWorks() || path < p.link.path }

// maintainLink dials the paths that would give a better link.
func (p *peer) maintainLink() {
	if p.outdated || !p.wants(pathRoster) {
		p.wanting = 0
		return
	}
	p.wanting++
	p.dial(pathRoster, p.member.Bus(), nil)
	if p.wanting <= fallbackTicks {
		return
	}
	// A node listens before it dials, so one that is heard has had time to answer at its roster address.
	listens := p.heard && p.report.Announced.BusPort != 0 && p.cluster.ticks-p.heardSince > fallbackTicks
	announced := p.member.MovedTo(p.report.Announced).Bus()
	if listens && announced != p.member.Bus() && p.wants(pathAnnounced) {
		p.dial(pathAnnounced, announced, nil)
	}
	if p.wants(pathDetour) && p.attempts[pathDetour] == nil {
		if third := p.nextThird(); third != nil {
			p.dial(pathDetour, p.member.Bus(), third)
		}
	}
}

// nextThird returns a member that is directly in touch with both this node and the peer, or nil.
func (p *peer) nextThird() *peer {
	c := p.cluster
	if c.format() < detourFormat {
		return nil
	}
	var thirds []*peer
	for _, member := range c.roster.Members {
		third := c.peers[member.ID]
		if third != nil && third != p && third.isDirect() && third.report.reachesDirectly(p.id) {
			thirds = append(thirds, third)
		}
	}
	if thirds == nil {
		return nil
	}
	p.detours++
	return thirds[p.detours%len(thirds)]
}

func (p *peer) isDirect() bool { return p.up && p.link.path != pathDetour }

// detourTo returns the detour through this peer to another member.
func (p *peer) detourTo(target roster.ID) *transport.Detour {
	hello := p.cluster.hello(purposeDetour, p.id)
	hello.Target = uint64(target)
	return &transport.Detour{Address: p.bus, Hello: hello}
}

// pipeTo returns the function that carries the peer's detour to another member.
func (p *peer) pipeTo(id roster.ID) (talk func(*transport.Conn) error, err error) {
	c, target := p.cluster, p.cluster.peers[id]
	if !p.up || target == nil || !target.isDirect() {
		return nil, fmt.Errorf("%v is not in touch with both ends of the detour", c.id)
	}
	nearUp, farUp, address := p.contact, target.contact, target.bus
	return func(conn *transport.Conn) error {
		defer context.AfterFunc(nearUp, conn.Close)()
		return c.network.Pipe(farUp, conn, address)
	}, nil
}

// dial starts an attempt by a path, unless one is under way. Third is nil except for a detour.
func (p *peer) dial(path path, address string, third *peer) {
	if p.attempts[path] != nil {
		return
	}
	c := p.cluster
	ctx, hangUp := context.WithCancel(c.ctx)
	l := &link{Link: transport.NewLink(), path: path, address: address, since: c.ticks, hangUp: hangUp}
	p.attempts[path] = l
	var detour *transport.Detour
	if third != nil {
		l.via = third.id
		detour = third.detourTo(p.id)
	}
	hello := c.hello(purposeLink, p.id)
	pump := func(conn *transport.Conn) error {
		return l.Pump(conn, func() { c.post(func() { p.connected(l, detour) }) })
	}
	c.running.Go(func() {
		defer hangUp()
		var err error
		if detour != nil {
			err = c.network.DialThrough(ctx, detour, hello, pump)
		} else {
			err = c.network.DialDirect(ctx, address, hello, pump)
		}
		if _, refused := errors.AsType[transport.Refusal](err); refused && detour == nil {
			c.swapRosters(address)
		}
		c.post(func() { p.disconnected(l, err) })
	})
}

// connected makes an attempt the peer's link, if it is still wanted.
func (p *peer) connected(l *link, detour *transport.Detour) {
	c := p.cluster
	if p.attempts[l.path] != l {
		return
	}
	p.attempts[l.path] = nil
	if !p.wants(l.path) {
		l.hangUp()
		return
	}
	switch l.path {
	case pathDetour:
		c.opts.Logger.Warn("a node is reached only through another", "node", p.id, "address", l.address, "through", l.via)
	case pathAnnounced:
		c.opts.Logger.Info("a node is reached at the address that it announces", "node", p.id, "address", l.address)
	default:
		p.told = nil
	}
	l.since = c.ticks
	p.setLink(l)
	c.network.SetDetour(p.bus, detour)
}

// disconnected notes the end of a link or of an attempt.
func (p *peer) disconnected(l *link, err error) {
	switch l {
	case p.link:
		p.setLink(nil)
	case p.attempts[l.path]:
		p.attempts[l.path] = nil
	default:
		return // this node has hung up
	}
	if p.told == nil {
		p.told = make(complaints)
	}
	if l.path != pathDetour && p.told.isNew(err) {
		p.cluster.opts.Logger.Warn("cannot reach a node; will keep trying", "node", p.id, "address", l.address, "error", err)
	}
}

// setLink replaces the link with another, or with nil.
func (p *peer) setLink(l *link) {
	c, old := p.cluster, p.link
	c.network.SetDetour(p.bus, nil)
	p.link = l
	p.bus = p.member.Bus()
	if l != nil {
		p.bus = l.address
	}
	c.changed = true // a new link starts with a report
	if old != nil {
		old.hangUp()
	}
	if p.up && l != nil && old.path != l.path {
		p.renewContact() // so that other connections leave the old path too
	}
	p.judge()
}

// hasMoved reports whether the peer is reached only at a host that it announces,
// in place of an IP address. A name is kept, since it will follow the node.
func (p *peer) hasMoved() bool {
	return p.up && p.link.path == pathAnnounced && net.ParseIP(p.member.Host) != nil &&
		p.member.MovedTo(p.report.Announced).Host != p.member.Host
}

// describeLinks adds to a report what is amiss between this node and the peer.
func (p *peer) describeLinks(r *fitness) {
	if !p.heard {
		r.Unheard = append(r.Unheard, p.id)
	}
	switch {
	case !p.up:
		r.Down = append(r.Down, p.id)
	case p.link.path == pathDetour:
		r.Detours = append(r.Detours, detour{To: p.id, Via: p.link.via})
	case p.hasMoved():
		r.Moved = append(r.Moved, p.id)
	}
}

// detour says that the sender of a report reaches one member through another.
type detour struct{ To, Via roster.ID }

func (r *fitness) reachesDirectly(id roster.ID) bool {
	return !slices.Contains(r.Down, id) && !slices.ContainsFunc(r.Detours, func(d detour) bool { return d.To == id })
}

// complaints keeps a failure that repeats from filling the log.
type complaints map[string]bool

// isNew goes by the root cause alone, since repeats differ in details such as ports.
func (told complaints) isNew(err error) bool {
	text := err.Error()
	cause := text[strings.LastIndexByte(text, ':')+1:]
	known := told[cause]
	told[cause] = true
	return !known
}
