package git

import (
	"errors"
	"fmt"
	"strings"
)

// setting is one assignment in a config file.
type setting struct {
	// key is section.name or section.subsection.name. Only the subsection keeps its case.
	key   string
	value string
}

// configScanner reads the syntax of git-config(1). The parser in go-git refuses forms that git takes.
type configScanner struct {
	text string
	at   int
}

var errConfigSyntax = errors.New("git cannot read this line either")

// parseConfig returns a file's settings in order. A name with no value is true.
func parseConfig(text string) ([]setting, error) {
	s := &configScanner{text: strings.ReplaceAll(strings.TrimPrefix(text, "\ufeff"), "\r\n", "\n")}
	var settings []setting
	section := ""
	for {
		s.skip(" \t\r\n")
		if s.at >= len(s.text) {
			return settings, nil
		}
		start, ok := s.at, true
		switch c := s.peek(); {
		case c == '#' || c == ';':
			s.skipLine()
		case c == '[':
			section, ok = s.header()
		case isLetter(c):
			found := setting{key: section + s.name("-")}
			found.value, ok = s.assignment()
			settings = append(settings, found)
		default:
			ok = false
		}
		if !ok {
			return nil, fmt.Errorf("line %d: %w", 1+strings.Count(s.text[:start], "\n"), errConfigSyntax)
		}
	}
}

func isLetter(c byte) bool { return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' }

// peek returns the next byte. The end of the text reads as a newline.
func (s *configScanner) peek() byte {
	if s.at >= len(s.text) {
		return '\n'
	}
	return s.text[s.at]
}

func (s *configScanner) next() byte {
	c := s.peek()
	s.at = min(s.at+1, len(s.text))
	return c
}

func (s *configScanner) skip(set string) {
	s.at = len(s.text) - len(strings.TrimLeft(s.text[s.at:], set))
}

func (s *configScanner) skipLine() {
	for s.peek() != '\n' {
		s.at++
	}
}

// name reads letters, digits and the given punctuation, and returns them in lower case.
func (s *configScanner) name(punctuation string) string {
	start := s.at
	for isLetter(s.peek()) || strings.IndexByte("0123456789"+punctuation, s.peek()) >= 0 {
		s.at++
	}
	return strings.ToLower(s.text[start:s.at])
}

// header reads [section], [section.subsection] or [section "subsection"], and returns how the keys under it start.
func (s *configScanner) header() (prefix string, ok bool) {
	s.at++
	section := s.name("-.")
	if s.peek() == ']' {
		s.at++
		return section + ".", section != ""
	}
	s.skip(" \t\r")
	if s.next() != '"' {
		return "", false
	}
	var subsection []byte
	for c := s.next(); c != '"'; c = s.next() {
		if c == '\\' {
			c = s.next()
		}
		if c == '\n' {
			return "", false
		}
		subsection = append(subsection, c)
	}
	return section + "." + string(subsection) + ".", s.next() == ']'
}

// assignment reads what follows a name, up to the end of its line.
func (s *configScanner) assignment() (value string, ok bool) {
	s.skip(" \t")
	if c := s.next(); c != '=' {
		return "true", c == '\n'
	}
	var text []byte
	quoted := false
	end := 0 // of the text without its trailing white space
	for {
		switch c := s.next(); {
		case c == '\n':
			return string(text[:end]), !quoted
		case !quoted && (c == '#' || c == ';'):
			s.skipLine()
			continue
		case !quoted && (c == ' ' || c == '\t' || c == '\r'):
			if len(text) > 0 {
				text = append(text, c)
			}
			continue
		case c == '"':
			quoted = !quoted
		case c == '\\' && s.peek() == '\n':
			s.next()
		case c == '\\':
			escape := strings.IndexByte(`ntb\"`, s.next())
			if escape < 0 {
				return "", false
			}
			text = append(text, "\n\t\b\\\""[escape])
		default:
			text = append(text, c)
		}
		end = len(text)
	}
}
