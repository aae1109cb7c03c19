package openwire

import (
	"bytes"
	"unicode/utf16"
	"unicode/utf8"
)

// Java's modified UTF-8 writes NUL in two bytes, and a character above U+FFFF as two surrogates of
// three bytes each. A Java string may also hold a surrogate with no partner. That keeps its three
// bytes in both directions, so that such a string passes from one Java client to another unchanged.
const (
	modifiedNUL   = "\xc0\x80"
	surrogateLead = 0xed
	surrogateSize = 3
)

// appendModifiedUTF8 replaces invalid bytes, on which Java's decoder would fail, with U+FFFD.
func appendModifiedUTF8[T string | []byte](out []byte, text T) []byte {
	plain := plainPrefix(text)
	out = append(out, text[:plain]...)
	for rest := string(text[plain:]); rest != ""; {
		r, size := utf8.DecodeRuneInString(rest)
		switch {
		case r == 0:
			out = append(out, modifiedNUL...)
		case r > 0xffff:
			high, low := utf16.EncodeRune(r)
			out = appendSurrogate(appendSurrogate(out, high), low)
		case surrogate(rest) != 0:
			size = surrogateSize
			out = append(out, rest[:size]...)
		default:
			out = utf8.AppendRune(out, r)
		}
		rest = rest[size:]
	}
	return out
}

// plainPrefix returns how many bytes at the start are ASCII other than NUL.
func plainPrefix[T string | []byte](text T) int {
	const ones, highBits = 0x0101010101010101, 0x8080808080808080
	n := 0
	for ; n+8 <= len(text); n += 8 {
		b := text[n : n+8]
		word := uint64(b[0]) | uint64(b[1])<<8 | uint64(b[2])<<16 | uint64(b[3])<<24 |
			uint64(b[4])<<32 | uint64(b[5])<<40 | uint64(b[6])<<48 | uint64(b[7])<<56
		if (word|(word-ones))&highBits != 0 {
			break
		}
	}
	for n < len(text) && text[n] != 0 && text[n] < utf8.RuneSelf {
		n++
	}
	return n
}

// fromModifiedUTF8 returns text itself if it is the same in UTF-8.
func fromModifiedUTF8(text []byte) []byte {
	if bytes.IndexByte(text, modifiedNUL[0]) < 0 && bytes.IndexByte(text, surrogateLead) < 0 {
		return text
	}
	out := make([]byte, 0, len(text))
	for len(text) > 0 {
		if bytes.HasPrefix(text, []byte(modifiedNUL)) {
			out, text = append(out, 0), text[len(modifiedNUL):]
		} else if r := surrogatePair(text); r != utf8.RuneError {
			out, text = utf8.AppendRune(out, r), text[2*surrogateSize:]
		} else {
			out, text = append(out, text[0]), text[1:]
		}
	}
	return out
}

func surrogatePair(text []byte) rune {
	high := surrogate(text)
	if high == 0 {
		return utf8.RuneError
	}
	return utf16.DecodeRune(high, surrogate(text[surrogateSize:]))
}

// surrogate returns the surrogate with which text starts, or 0.
func surrogate[T string | []byte](text T) rune {
	if len(text) < surrogateSize || text[0] != surrogateLead || text[1]&0xe0 != 0xa0 || text[2]&0xc0 != 0x80 {
		return 0
	}
	return 0xd000 | rune(text[1]&0x3f)<<6 | rune(text[2]&0x3f)
}

func appendSurrogate(out []byte, r rune) []byte {
	return append(out, surrogateLead, 0x80|byte(r>>6)&0x3f, 0x80|byte(r)&0x3f)
}
