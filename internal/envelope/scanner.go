package envelope

import (
	"errors"
	"fmt"
	"math"

	"github.com/foldlog/foldlog/internal/rawjson"
)

var errSyntax = errors.New("not JSON")

// scanner reads typed JSON values in order. After the first fault, every method does nothing.
type scanner struct {
	b     []byte
	i     int
	fault error
}

func (s *scanner) fail(err error) {
	if s.fault == nil {
		s.fault = err
	}
	s.i = len(s.b)
}

func (s *scanner) at(c byte) bool { return s.i < len(s.b) && s.b[s.i] == c }

// skip passes over a text if that comes next, and reports whether it did.
func (s *scanner) skip(text string) bool {
	rest := s.b[s.i:]
	if len(rest) < len(text) || string(rest[:len(text)]) != text {
		return false
	}
	s.i += len(text)
	return true
}

// open enters an object or array and reports whether it has a first member.
func (s *scanner) open(opener, closer byte, what string) bool {
	if !s.at(opener) {
		s.fail(fmt.Errorf("%s must be JSON of the form %c...%c", what, opener, closer))
		return false
	}
	s.i = rawjson.Space(s.b, s.i+1)
	if s.at(closer) {
		s.i++
		return false
	}
	return true
}

// next passes a comma and reports true, or passes the closer and reports false.
func (s *scanner) next(closer byte) bool {
	switch s.i = rawjson.Space(s.b, s.i); {
	case s.at(','):
		s.i = rawjson.Space(s.b, s.i+1)
		return true
	case s.at(closer):
		s.i++
	default:
		s.fail(errSyntax)
	}
	return false
}

func (s *scanner) key() []byte {
	key := s.text("a key")
	s.i = rawjson.Colon(s.b, s.i)
	if s.i < 0 {
		s.fail(errSyntax)
	}
	return key
}

func (s *scanner) text(what string) []byte {
	start := s.i
	end, plain := rawjson.String(s.b, start)
	if end < 0 {
		s.fail(fmt.Errorf("%s must be a string", what))
		return nil
	}
	s.i = end
	if plain {
		return s.b[start+1 : end-1]
	}
	text, _ := rawjson.Unquote(s.b[start:end])
	return text
}

func (s *scanner) nullableText(what string) []byte {
	if s.at('n') {
		s.raw(0)
		return nil
	}
	return s.text(what)
}

// raw returns the next value, which lies inside the given number of containers.
func (s *scanner) raw(level int) []byte {
	start := s.i
	s.i = rawjson.Value(s.b, start, MaxDepth-level)
	if s.i < 0 {
		s.fail(errSyntax)
		return nil
	}
	return s.b[start:s.i]
}

func (s *scanner) integer(what string) (n int64) {
	digits, sign := s.raw(1), int64(1)
	if len(digits) > 0 && digits[0] == '-' {
		digits, sign = digits[1:], -1
	}
	for _, c := range digits {
		if c-'0' > 9 || n >= math.MaxInt64/10 && n > (math.MaxInt64-int64(c-'0'))/10 {
			s.fail(fmt.Errorf("%s must be a whole number", what))
			return 0
		}
		n = n*10 + int64(c-'0')
	}
	return sign * n
}
