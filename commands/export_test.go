package commands

import "testing"

// AddCrash gives engines that are made during the test a command, CRASH key
// [key ...], that deletes its keys, starts a reply and panics.
func AddCrash(t *testing.T) {
	before := serverFamily.commands
	t.Cleanup(func() { serverFamily.commands = before })
	crash := command{name: "crash", arity: -2, flags: write, keys: allKeys, run: func(c *Call) error {
		for _, key := range c.keys {
			key.Delete()
		}
		c.Reply.Array(2)
		panic("a fault in a handler")
	}}
	serverFamily.commands = append([]command{crash}, before...)
}
