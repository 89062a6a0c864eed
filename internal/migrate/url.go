package migrate

import (
	"errors"
	"net/url"
	"strings"

	"github.com/redis/go-redis/v9"
)

// Source is the server to copy from, or any node of its cluster.
type Source struct {
	Options     *redis.Options
	OneDatabase bool // only Options.DB is wanted
}

// ParseSource reads a URL. Its errors repeat no part of it, since in a
// malformed one any part may be the password.
func ParseSource(text string) (Source, error) {
	u, err := url.Parse(text)
	if err != nil || strings.Contains(text, "#") || strings.Contains(u.RawQuery, "@") || u.Host != "" && strings.Contains(u.Path, "@") {
		return Source{}, errors.New("the source is not a valid URL; in a password, write / ? # and % as %2F %3F %23 and %25")
	}
	query, err := url.ParseQuery(u.RawQuery)
	for name := range query {
		if name != "db" && name != "skip_verify" {
			err = errors.ErrUnsupported
		}
	}
	if err != nil {
		return Source{}, errors.New("the source's URL takes no parameters but db and skip_verify")
	}
	options, err := redis.ParseURL(text)
	if err != nil || (u.Scheme == "unix") != (u.Hostname() == "") {
		return Source{}, errors.New("the source must be redis://[USER:PASSWORD@]HOST[:PORT][/DB], the same with rediss://, or unix:///PATH[?db=DB]")
	}
	return Source{options, query.Get("db") != "" || u.Scheme != "unix" && strings.Trim(u.Path, "/") != ""}, nil
}
