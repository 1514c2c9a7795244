package connect

// setLiteral is for a value from a flag, in which ${env:NAME} is only text. It replaces the
// settings whose keys begin with one of rivals. A value that is empty sets and replaces nothing.
func (s *settings) setLiteral(given setting, key string, rivals ...string) {
	if given.value == "" {
		return
	}
	s.ignore(rivals...)
	s.literal[given.name] = true
	s.set(given.name, key, given.value)
}

// setPassword is setLiteral for a value that keeps the spaces at its ends.
func (s *settings) setPassword(given setting, key string, rivals ...string) {
	if s.setLiteral(given, key, rivals...); given.value != "" {
		s.values[key] = given
	}
}

// peek returns what [settings.take] would, and leaves it to be taken.
func (s *settings) peek(keys ...string) setting {
	for _, key := range keys {
		if given := s.values[key]; given.value != "" {
			return setting{given.name, s.expand(given)}
		}
	}
	return setting{}
}
