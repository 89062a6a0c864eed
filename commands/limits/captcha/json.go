package captcha

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

// field is a member of a JSON object, and a pointer to where its value goes.
type field struct {
	name string
	into any
}

// decode reads fields of the object at a path, which is "" for the outermost.
// Names must be exact, as in mCaptcha. Decoding into a struct would let an
// extra "Duration" overwrite "duration".
func decode(text []byte, path string, fields ...field) error {
	if len(text) > MaxJSON {
		return fmt.Errorf("the JSON is longer than %d bytes", MaxJSON)
	}
	var object map[string]json.RawMessage
	if err := json.Unmarshal(text, &object); err != nil {
		return explain(err, cmp.Or(path, "it"))
	}
	for _, f := range fields {
		value, ok := object[f.name]
		if !ok {
			continue
		}
		if err := json.Unmarshal(value, f.into); err != nil {
			return explain(err, strings.TrimPrefix(path+"."+f.name, "."))
		}
	}
	return nil
}

func explain(err error, path string) error {
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("%s cannot be the JSON %.40s", path, mismatch.Value)
	}
	return fmt.Errorf("malformed JSON: %w", err)
}
