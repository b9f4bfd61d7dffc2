// One thread waits for a Mutex, and one for a message.
use std::sync::{mpsc, Arc, Mutex};
use std::{thread, time::Duration};

fn main() {
    let total = Arc::new(Mutex::new(0));
    let (sender, receiver) = mpsc::channel();
    let held = total.lock().unwrap();
    let shared = total.clone();
    let adder = thread::spawn(move || *shared.lock().unwrap() += 1); // the mutex
    let reader = thread::spawn(move || receiver.recv().unwrap()); // the channel
    thread::sleep(Duration::from_millis(400));
    drop(held);
    sender.send(()).unwrap();
    adder.join().unwrap();
    reader.join().unwrap();
}
