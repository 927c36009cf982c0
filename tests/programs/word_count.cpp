// Counts and sorts words, through as many layers of templates and lambdas as ordinary C++ has.
#include <algorithm>
#include <cstdio>
#include <functional>
#include <map>
#include <string>
#include <vector>

namespace
{
struct Generator {
	unsigned state = 1;

	__attribute__((always_inline)) unsigned next()
	{
		state = state * 1103515245 + 12345;
		return state >> 20;
	}
};
} // namespace

namespace words
{
using Entry = std::pair<std::string, int>;

template <typename Visit> __attribute__((noinline)) void each_word(int count, Visit visit)
{
	Generator generator;

	for (int i = 0; i < count; i++)
		visit(std::to_string(generator.next()));
}

__attribute__((noinline)) std::vector<Entry> ranked(int count)
{
	std::map<std::string, int> seen;

	each_word(count, [&](const std::string &word) { seen[word]++; });
	std::vector<Entry> entries(seen.begin(), seen.end());
	std::sort(entries.begin(), entries.end(),
		  [](const Entry &a, const Entry &b) { return a.second > b.second; });
	return entries;
}
} // namespace words

int main(int argc, char **)
{
	std::function<std::vector<words::Entry>(int)> rank = words::ranked;

	std::puts(rank(400000 * argc).front().first.c_str());
}
