package grouplag

import (
	"cmp"
	"regexp"
	"slices"

	"github.com/kafkaotel/kafka-otel/internal/config"
	"github.com/kafkaotel/kafka-otel/otelkafka"
)

// IncludeGroups limits a watcher to the groups that one of patterns matches.
//
// A pattern is a regular expression that must match the whole name, as in a Kafka
// subscription: billing-.* matches billing-eu, and billing does not. Each of the four
// options may be given more than once, and an exclusion wins. Other wrappers ignore them.
func IncludeGroups(patterns ...string) otelkafka.Option {
	return config.OptionFunc(func(c *config.Config) { c.Groups.Include = slices.Concat(c.Groups.Include, patterns) })
}

// ExcludeGroups leaves out the groups that one of patterns matches. See [IncludeGroups].
func ExcludeGroups(patterns ...string) otelkafka.Option {
	return config.OptionFunc(func(c *config.Config) { c.Groups.Exclude = slices.Concat(c.Groups.Exclude, patterns) })
}

// IncludeTopics limits a watcher to the topics that one of patterns matches. See [IncludeGroups].
func IncludeTopics(patterns ...string) otelkafka.Option {
	return config.OptionFunc(func(c *config.Config) { c.Topics.Include = slices.Concat(c.Topics.Include, patterns) })
}

// ExcludeTopics leaves out the topics that one of patterns matches. See [IncludeGroups].
func ExcludeTopics(patterns ...string) otelkafka.Option {
	return config.OptionFunc(func(c *config.Config) { c.Topics.Exclude = slices.Concat(c.Topics.Exclude, patterns) })
}

// ForGroups applies [otelkafka.WithStuckAfter] and [otelkafka.WithMaxDelay] to the groups that
// pattern matches, and ignores any other option. Where several patterns match a group, the last
// one that sets a limit wins. A group that matches is never taken for abandoned, however long
// it has had no members. See [IncludeGroups] for patterns.
func ForGroups(pattern string, limits ...otelkafka.Option) otelkafka.Option {
	var given config.Config
	config.Apply(&given, limits)
	return config.OptionFunc(func(c *config.Config) {
		c.GroupLimits = append(slices.Clip(c.GroupLimits), config.GroupLimits{Pattern: pattern, Limits: given.Limits})
	})
}

// WithOwners sets whether a watcher reports group-partition-owner, which is the default. That is a
// series for each partition that a member has, and a new one whenever another member takes it over.
func WithOwners(report bool) otelkafka.Option {
	return config.OptionFunc(func(c *config.Config) { c.Owners = report })
}

// groupLimits is one [ForGroups].
type groupLimits struct {
	pattern *regexp.Regexp
	limits  config.Limits
}

func compileLimits(given []config.GroupLimits) (compiled []groupLimits, _ error) {
	for _, g := range given {
		patterns, err := config.WholeNames("limits", g.Pattern)
		if err = cmp.Or(err, g.Check()); err != nil {
			return nil, err
		}
		compiled = append(compiled, groupLimits{patterns[0], g.Limits})
	}
	return compiled, nil
}
