// Package flood tests, through sockets alone, that a node keeps deciding while
// its memory is full or a script is slow. A flood of new keys may cost only new
// keys: callers who have one are still counted, and captchas still work.
//
// The tests under the build tag torture run the real program on the real clock.
package flood
