package session

import (
	"bufio"
	"io"
	"sync"
	"sync/atomic"

	"seep/commands/exec"
)

// maxMail is how many bytes of messages a client may leave unread.
const maxMail = exec.MaxMonitorLag

// mailbox holds the messages that answer no request, as they go over the wire.
// A message is never changed, so several mailboxes may share one.
type mailbox struct {
	unsent atomic.Int64 // bytes, with those that are being sent

	mu       sync.Mutex
	messages [][]byte
}

// put adds a message unless the mailbox would pass its bound. First says that it was empty.
func (m *mailbox) put(message []byte) (ok, first bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.unsent.Load()+int64(len(message)) > maxMail {
		return false, false
	}
	m.unsent.Add(int64(len(message)))
	m.messages = append(m.messages, message)
	return true, len(m.messages) == 1
}

// drain passes each message to send, up to an error.
func (m *mailbox) drain(send func([]byte) error) error {
	m.mu.Lock()
	messages := m.messages
	m.messages = nil
	m.mu.Unlock()
	for i, message := range messages {
		if err := send(message); err != nil {
			return err
		}
		m.unsent.Add(-int64(len(message)))
		messages[i] = nil
	}
	return nil
}

// send leaves the client a message, and never waits for it. A client that is too
// far behind is closed instead, and send returns false. Any goroutine may call it.
func (s *Session) send(message []byte) bool {
	ok, first := s.mailbox.put(message)
	if !ok {
		s.peer.HangUp()
	} else if first {
		s.peer.Wake()
	}
	return ok
}

// HasMail reports whether messages wait for [Session.WriteMail].
func (s *Session) HasMail() bool { return s.mailbox.unsent.Load() > 0 }

// WriteMail sends the client the messages that wait. Call it between batches.
func (s *Session) WriteMail(to io.Writer) error {
	w := bufio.NewWriterSize(to, min(int(s.mailbox.unsent.Load()), exec.FullBatch))
	err := s.mailbox.drain(func(message []byte) error {
		s.x.Counters.BytesOut += len(message)
		_, err := w.Write(message)
		return err
	})
	s.x.FlushStats()
	if err != nil {
		return err
	}
	return w.Flush()
}

// appendMail puts the messages that wait right behind the latest reply.
func (s *Session) appendMail() {
	_ = s.mailbox.drain(func(message []byte) error { // nothing here fails
		s.x.Reply.Buf = append(s.x.Reply.Buf, message...)
		return nil
	})
}
