// Indexes made-up text. Heavy in templates, so it is both slow to compile and full of inlined
// calls.
#include <algorithm>
#include <iostream>
#include <map>
#include <random>
#include <regex>
#include <set>
#include <string>
#include <vector>

static std::string make_line(std::mt19937 &random)
{
	std::string line;

	while (line.size() < 80)
		line += random() % 5 ? char('a' + random() % 8) : ' ';
	return line;
}

int main(int argc, char **argv)
{
	const int lines = argc > 1 ? std::stoi(argv[1]) : 1000;
	const std::regex word("[a-d][a-h]{1,3}\\b");
	std::map<std::string, std::set<int>> index;
	std::vector<std::pair<size_t, std::string>> ranking;
	std::mt19937 random(1);

	for (int number = 0; number < lines; number++) {
		const std::string line = make_line(random);

		for (std::sregex_iterator at(line.begin(), line.end(), word), end; at != end; ++at)
			index[at->str()].insert(number);
	}
	for (const auto &entry : index)
		ranking.emplace_back(entry.second.size(), entry.first);
	std::sort(ranking.rbegin(), ranking.rend());
	std::cout << ranking.size() << " words\n";
}
