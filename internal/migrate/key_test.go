package migrate

import (
	"strings"
	"testing"
)

// The module is not run here, so its types are known by their names.
func TestModuleKeysHaveTheirReasons(t *testing.T) {
	for typeName, want := range map[string]string{
		"mcaptmcap": "a captcha", "mcaptchal": "a challenge", "mcaptbuck": "bookkeeping", "mcaptsafe": "bookkeeping",
		"string": "would never leak", "odd\n": `its type is "odd\n"`,
	} {
		if got := whyNot("mcap:captcha::{site}", typeName); !strings.Contains(got, want) {
			t.Errorf("%q gives %q, want %q in it", typeName, got, want)
		}
	}
}
