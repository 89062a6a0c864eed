package config

import (
	"fmt"
	"io"
	"strings"
)

const usageWidth = 80

// Usage writes the part of --help that lists the settings.
func Usage(w io.Writer) {
	var b strings.Builder
	b.WriteString("Settings. Give each as a flag, as SEEP_NAME in the environment, or as a line in\n" +
		"the file. Flags beat the environment, which beats the file. A SIZE is a number\n" +
		"of bytes, or of kb, mb or gb.\n\n")
	for _, row := range new(Settings).table() {
		fmt.Fprintf(&b, "  --%s %s\n", strings.Join(row.names(), ", --"), row.value.syntax)
		help := strings.ReplaceAll(row.help, "`", `"`)
		if row.preset != "" {
			help += " (default: " + row.preset + ")"
		}
		writeWrapped(&b, "     ", help)
	}
	fmt.Fprint(w, b.String()) //nolint:errcheck // Help that cannot be shown has nowhere to complain.
}

// writeWrapped writes text in lines that start with indent and a space.
func writeWrapped(b *strings.Builder, indent, text string) {
	line := indent
	for word := range strings.FieldsSeq(text) {
		if len(line)+1+len(word) > usageWidth {
			b.WriteString(line + "\n")
			line = indent
		}
		line += " " + word
	}
	b.WriteString(line + "\n")
}
