package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"
	"unicode"
)

const shortestStory = 3 * time.Second

type settings struct {
	brokers  []string
	topic    string
	duration time.Duration
}

func parseFlags(args []string, help io.Writer) (settings, error) {
	s := settings{duration: storyBeats * time.Second}
	flags := flag.NewFlagSet("demo", flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.Func("brokers", "read from these brokers: `host:port`, separated by commas", s.addBrokers)
	flags.StringVar(&s.topic, "topic", "", "the `name` of the topic to read from its start")
	flags.Func("duration", "the `time` to run, such as 45s or 2m; with -brokers, 0 runs until Ctrl-C (default 30s)", s.setDuration)

	err := flags.Parse(args)
	switch {
	case errors.Is(err, flag.ErrHelp):
		flags.SetOutput(help)
		flags.Usage()
		return s, err
	case err != nil:
		return s, fmt.Errorf("%w (see -help)", err)
	case flags.NArg() > 0:
		return s, fmt.Errorf("unexpected argument %q (see -help)", flags.Arg(0))
	case (len(s.brokers) > 0) != (s.topic != ""):
		return s, errors.New("give both -brokers and -topic, or neither")
	case s.topic == "" && s.duration < shortestStory:
		return s, fmt.Errorf("the story needs a -duration of %v or more", shortestStory)
	}
	return s, nil
}

func (s *settings) addBrokers(list string) error {
	addresses := strings.FieldsFunc(list, func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
	if len(addresses) == 0 {
		return errors.New("give host:port")
	}
	for _, address := range addresses {
		// Addresses are often copied from a broker's listeners.
		if scheme, rest, found := strings.Cut(address, "://"); found {
			if !strings.EqualFold(scheme, "plaintext") && !strings.EqualFold(scheme, "kafka") {
				return errors.New("the demo connects without TLS or SASL: give host:port")
			}
			address = rest
		}
		s.brokers = append(s.brokers, address)
	}
	return nil
}

func (s *settings) setDuration(text string) (err error) {
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		text += "s"
	}
	if s.duration, err = time.ParseDuration(text); err != nil || s.duration < 0 {
		return errors.New("give a time such as 45s or 2m")
	}
	return nil
}
