/** Spends its time in one compiled method, called from another. */
public final class Hot {
	private Hot() { }

	static int mix(int seed) {
		int value = seed;
		for (int i = 0; i < 100_000; i++) {
			value = value * 31 + (i ^ value >> 3);
		}
		return value;
	}

	public static void main(String[] arguments) {
		int value = 1;
		for (int i = 0; i < 4000; i++) {
			value = mix(value);
		}
		System.out.println(value);
	}
}
