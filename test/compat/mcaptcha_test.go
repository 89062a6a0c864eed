//go:build compat

package compat

import "testing"

const mcaptchaDriver = tools + "cargo/debug/mcaptcha-driver"

// mcaptchaStory is what the driver has to print. Redis cannot be the oracle here, since it lacks the module.
const mcaptchaStory = `ping: true
visit before registering: None
exists: true
registered again: false
visit: Some(10)
visit: Some(10)
visit: Some(30)
visit: Some(30)
proof accepted at difficulty: 50
proof accepted again: false
token valid: true
token valid again: false
old name exists: false
visitors under the new name: 5
exists after removal: false
visitors: 1
visitors after the duration: 0
`

func TestMCaptchaClient(t *testing.T) {
	if got := run(t, "", mcaptchaDriver, startSeep(t)); got != mcaptchaStory {
		t.Errorf("got:\n%s\nwant:\n%s", got, mcaptchaStory)
	}
}
