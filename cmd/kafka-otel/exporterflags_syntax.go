package main

import (
	"errors"
	"flag"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/kafkaotel/kafka-otel/cmd/kafka-otel/internal/connect"
)

// maxArgumentFiles ends the reading of a file that names itself.
const maxArgumentFiles = 100

// flagParts are a flag's name, and whatever follows it.
var flagParts = regexp.MustCompile(`(?s)^\s*--?([\w.-]*)(.*)$`)

// arguments reads a command line as kafka_exporter's parser, kingpin, does. Package flag has
// neither --no-NAME nor @FILE, and its errors repeat what was typed, which may be a password.
type arguments struct {
	set   *flag.FlagSet
	rest  []string
	files int    // how many have been read
	last  string // the latest flag, as it was typed, without its value
}

// parseAsKingpin takes one dash as well as two. A flag with an empty value, as charts render it, counts as not given.
func parseAsKingpin(set *flag.FlagSet, args []string) error {
	a := &arguments{set: set, rest: args}
	for {
		next, err := a.peek()
		if err != nil || len(a.rest) == 0 {
			return err
		}
		a.rest = a.rest[1:]
		if word := strings.TrimSpace(next); word == "" || word == "--" {
			continue
		}
		if err := a.takeFlag(next); err != nil {
			return err
		}
	}
}

// lookUp also finds the switch that --no-NAME turns off.
func lookUp(set *flag.FlagSet, name string) (found *flag.Flag, negated bool) {
	if positive, cut := strings.CutPrefix(name, "no-"); cut && isSwitch(set.Lookup(positive)) {
		return set.Lookup(positive), true
	}
	return set.Lookup(name), false
}

func isSwitch(f *flag.Flag) bool {
	if f == nil {
		return false
	}
	value, ok := f.Value.(interface{ IsBoolFlag() bool })
	return ok && value.IsBoolFlag()
}

// mayBePassword is true after a password, since one with a space and no quotes goes on in the next argument.
func (a *arguments) mayBePassword() bool { return strings.HasSuffix(a.last, "password") }

func (a *arguments) takeFlag(argument string) error {
	parts := flagParts.FindStringSubmatch(argument)
	if parts == nil {
		return a.stray()
	}
	typed, tail := strings.TrimSpace(strings.TrimSuffix(argument, parts[2])), parts[2]
	found, negated := lookUp(a.set, parts[1])
	value, hasValue := strings.CutPrefix(tail, "=")
	switch {
	case slices.Contains([]string{"h", "help", "help-long"}, parts[1]):
		return printHelp(a.set)
	case parts[1] == "version":
		printVersion()
		return flag.ErrHelp
	case found == nil && a.mayBePassword():
		return a.stray()
	case found == nil:
		return fmt.Errorf("%q is no flag of kafka_exporter or kafka-otel (see -help)", typed)
	case negated && strings.TrimSpace(tail) != "":
		return fmt.Errorf("%s takes no value", typed)
	case !hasValue && strings.TrimSpace(tail) != "":
		return fmt.Errorf("%s has more text in the same argument: write %[1]s=VALUE, and give each flag as an argument of its own", typed)
	}
	a.last = typed
	var err error
	if negated {
		value = "false"
	} else if !hasValue {
		value, err = a.takeValue(found)
	}
	if err != nil {
		return err
	}
	return a.give(found, value)
}

func (a *arguments) stray() error {
	if a.last == "" {
		return errors.New("the first argument is no flag (see -help)")
	}
	return fmt.Errorf("the argument after %s is no flag: put a value with spaces in quotes, and join a list with commas alone", a.last)
}

// takeValue is for a flag with no =.
func (a *arguments) takeValue(of *flag.Flag) (string, error) {
	next, err := a.peek()
	switch {
	case err != nil:
		return "", err
	case isSwitch(of) && !strings.EqualFold(next, "true") && !strings.EqualFold(next, "false"):
		return "true", nil
	case len(a.rest) == 0 || strings.HasPrefix(next, "-"): // An unset variable in a script must not swallow the next flag.
		return "", fmt.Errorf("%s needs a value: write %[1]s=VALUE if that begins with a dash", a.last)
	}
	a.rest = a.rest[1:]
	return next, nil
}

func (a *arguments) give(to *flag.Flag, value string) error {
	if value == "" {
		return nil
	}
	if isSwitch(to) {
		on, err := strconv.ParseBool(strings.ToLower(strings.Trim(value, `"' `)))
		if err != nil {
			return fmt.Errorf("%s: give true or false", a.last)
		}
		value = strconv.FormatBool(on)
	}
	if err := a.set.Set(to.Name, value); err != nil {
		return fmt.Errorf("%s: %w", a.last, err)
	}
	return nil
}

// peek returns the next argument, if there is one. It first puts the lines of a file in the place of @FILE.
func (a *arguments) peek() (string, error) {
	for len(a.rest) > 0 {
		path, isFile := strings.CutPrefix(a.rest[0], "@")
		if !isFile {
			return a.rest[0], nil
		}
		lines, err := readArguments(path)
		if a.files++; a.files > maxArgumentFiles {
			err = errors.New("it names itself, or there are too many such files")
		}
		if err != nil && a.mayBePassword() {
			return "", fmt.Errorf("the @FILE after %s: %w; write %[1]s=VALUE if a password begins with @", a.last, err)
		} else if err != nil {
			return "", fmt.Errorf("%q: %w", a.rest[0], err)
		}
		a.rest = append(lines, a.rest[1:]...)
	}
	return "", nil
}

// readArguments returns one for each line that is neither blank nor a comment.
func readArguments(path string) (args []string, _ error) {
	content, err := connect.ReadSmallFile(path)
	for line := range strings.Lines(strings.TrimPrefix(string(content), "\uFEFF")) {
		if line = strings.TrimRight(line, "\r\n"); strings.TrimSpace(line) != "" && !strings.HasPrefix(line, "#") {
			args = append(args, line)
		}
	}
	return args, err
}
