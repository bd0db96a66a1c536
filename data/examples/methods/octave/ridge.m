% Ridge regression on standardised features, for Octave or MATLAB.
% The command sets input_file, output_file and lambda.
load(input_file);  % train_data and test_data: rows x features. train_target: labels x rows, +1 or -1

centre = full(mean(train_data, 1));
X = full(train_data) - centre;
spread = std(X, 1, 1);
spread(spread < 1e-12) = 1;
X = X ./ spread;

W = (X' * X + lambda * eye(size(X, 2))) \ (X' * train_target');
Outputs = (((full(test_data) - centre) ./ spread) * W)' + mean(train_target, 2);  % labels x test rows
Pre_Labels = 2 * (Outputs > 0) - 1;

save('-v7', output_file, 'Outputs', 'Pre_Labels');
