// False sharing: each thread has a counter of its own, but they lie side by side in one vector.
// --fixed gives each a cache line. --lock makes the threads update one account under a mutex.
//
//     rustc -O -g counters.rs
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::Mutex;
use std::time::{Duration, Instant};

const THREADS: usize = 2;
const BATCH: u64 = 10_000;

#[derive(Default)]
#[repr(align(128))]
struct Padded(AtomicU64);

struct Account {
    balance: u64,
}

/// Runs `step` on every thread until the time is up, and returns the number of steps.
fn run(length: Duration, step: impl Fn(usize) + Sync) -> u64 {
    let (start, step) = (Instant::now(), &step);
    let work = move |index| {
        let mut steps = 0;
        while start.elapsed() < length {
            (0..BATCH).for_each(|_| step(index));
            steps += BATCH;
        }
        steps
    };
    std::thread::scope(|scope| {
        let threads: Vec<_> = (0..THREADS)
            .map(|index| scope.spawn(move || work(index)))
            .collect();
        threads.into_iter().map(|one| one.join().unwrap()).sum()
    })
}

fn pay_interest(account: &Mutex<Account>) {
    let mut guard = account.lock().unwrap();
    for _ in 0..2000 {
        guard.balance ^= guard.balance.wrapping_mul(31) >> 7;
    }
}

fn main() {
    let words: Vec<String> = std::env::args().collect();
    let place_of = |option: &str| words.iter().position(|word| word == option);
    let seconds = place_of("--seconds").map_or(2.0, |at| {
        let number = words.get(at + 1).and_then(|word| word.parse().ok());
        number.expect("--seconds takes a number")
    });
    let length = Duration::from_secs_f64(seconds);
    let steps = if place_of("--lock").is_some() {
        let account = Box::new(Mutex::new(Account { balance: 100 }));
        run(length, |_| pay_interest(&account))
    } else if place_of("--fixed").is_some() {
        let padded: Vec<Padded> = (0..THREADS).map(|_| Padded::default()).collect();
        run(length, |index| {
            padded[index].0.fetch_add(1, Relaxed);
        })
    } else {
        let counters: Vec<AtomicU64> = (0..THREADS).map(|_| AtomicU64::new(0)).collect();
        run(length, |index| {
            counters[index].fetch_add(1, Relaxed);
        })
    };
    println!("{:.0} steps a second", steps as f64 / seconds);
}
