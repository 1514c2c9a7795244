package advice

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/kafkaotel/kafka-otel/internal/verdict"
	"github.com/kafkaotel/kafka-otel/internal/words"
)

// BeforeSkipping goes with each command from [Skip].
const BeforeSkipping = "Only if this record is the cause: stop every member of the group, and run this command. " +
	"The group then never processes the record, or any before it on that partition."

// Cluster is how Kafka's own tools reach a cluster.
type Cluster struct {
	Brokers []string // without any, the command has $BROKERS

	// Config is the path of a client.properties, and may be empty.
	Config string
}

// Skip returns the shell command that moves a group past the record of a problem. It is
// empty unless that record may be the cause. We only ever show the command, and never run it.
func Skip(s *verdict.Subject, p *verdict.Problem, at Cluster) string {
	if !entryFor(p).skips || p.Topic == "" || p.Partition < 0 || p.Offset < 0 || s.Group == "" || s.OtherTool {
		return ""
	}
	command := `kafka-consumer-groups.sh --bootstrap-server "$BROKERS"`
	if len(at.Brokers) > 0 {
		command = "kafka-consumer-groups.sh" + option("bootstrap-server", strings.Join(at.Brokers, ","))
	}
	if at.Config != "" {
		command += option("command-config", at.Config)
	}
	return command + option("group", s.Group) + option("topic", fmt.Sprintf("%s:%d", p.Topic, p.Partition)) +
		" --reset-offsets" + option("to-offset", strconv.FormatInt(p.Offset+1, 10)) + " --execute"
}

func option(name, value string) string {
	if strings.HasPrefix(value, "-") { // The tool would take it for another option.
		return " --" + name + "=" + quote(value)
	}
	return " --" + name + " " + quote(value)
}

var plainWord = regexp.MustCompile(`^[\w.,:/@+-]+$`)

// quote makes one word for a shell, which is also safe to print. Anyone who may join a group chooses its name.
func quote(word string) string {
	switch {
	case plainWord.MatchString(word):
		return word
	case words.Printable(word) == word:
		return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	}
	// Every other byte is spelt out, so a shell that lacks $'...' still runs nothing.
	var escaped strings.Builder
	for _, b := range []byte(word) {
		if plainWord.Match([]byte{b}) {
			escaped.WriteByte(b)
		} else {
			fmt.Fprintf(&escaped, `\%03o`, b)
		}
	}
	return "$'" + escaped.String() + "'"
}
