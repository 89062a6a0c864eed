package node

import (
	"errors"

	"seep/commands/admin"
	"seep/persist"
)

// ErrInterrupted is what Start returns if the node was told to stop while it was loading.
var ErrInterrupted = errors.New("told to stop while the data was loading")

// load opens the data, and adds what leads to it to the engine's options.
//
// If the node is told to stop meanwhile, load returns at once, and the data is
// closed whenever it has been read. The process may end before that: no write
// has been accepted, and reading is safe from a kill at any point.
func (n *Node) load(o Options, data *admin.Data) error {
	open := n.openLone
	if o.Settings.Current().Clustered() {
		open = n.openCluster
	}
	opened, abandoned := make(chan error), make(chan struct{})
	go func() {
		err := open(o, data)
		select {
		case opened <- err:
		case <-abandoned:
			if err == nil {
				_ = n.data.Close(persist.SaveNever) // it has no changes to lose
			}
		}
	}()
	select {
	case err := <-opened:
		return err
	case <-o.Interrupt:
	case <-n.asked:
	}
	close(abandoned)
	return ErrInterrupted
}
